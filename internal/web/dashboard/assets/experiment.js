// The parts of a bandit's page: its verdict, its arms and its segments.
import { alert } from "./alerts.js";
import { grey } from "./chart.js";
import { el, svg } from "./dom.js";
import * as format from "./format.js";
import { note, panel, state, table } from "./parts.js";

/**
 * @typedef {{value: number, low: number, high: number}} Difference
 * @typedef {{arm: string, retired?: boolean, p: number, trials: number, reward: number, rate: number, low: number, high: number, lift: Difference}} Arm
 * @typedef {{feature: string, value: string, share: number, leader: string, rate: number, lead: number}} Segment
 * @typedef {object} Experiment
 * @property {{ship: string | null, text: string}} verdict
 * @property {string} baseline
 * @property {Arm[]} arms
 * @property {number} gain
 * @property {number} gain_low
 * @property {number} gain_high
 * @property {boolean} sample_ratio_warning
 * @property {{best_arm: string, gain: Difference, segments: Segment[]}} [context]
 * @typedef {{reward: (x: number) => string, gap: (x: number) => string, suffix: string, converts: boolean}} Units
 */

const shownArms = 100;
const signed = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 2, signDisplay: "exceptZero" }).format;

/** @type {(experiment: Experiment) => Units} */
function unitsOf({ arms }) {
  if (arms.every((arm) => arm.low >= 0 && arm.high <= 1)) {
    return { reward: format.percent, gap: (x) => signed(100 * x), suffix: " points", converts: arms.every((arm) => Number.isInteger(arm.reward)) };
  }
  return { reward: format.number, gap: signed, suffix: "", converts: false };
}

/** @type {(difference: Difference) => string} */
function toneOf({ low, high }) {
  if (low > 0) return "good";
  return high < 0 ? "bad" : "";
}

/** @type {(difference: Difference, units: Units) => HTMLElement} */
function spelled(difference, { gap, suffix }) {
  return el("span", { class: toneOf(difference) }, `${gap(difference.value)}${suffix} (${gap(difference.low)} to ${gap(difference.high)})`);
}

/** @type {(name: string, colours: Map<string, string>) => (Element | string)[]} */
function named(name, colours) {
  return [svg("svg", { class: "swatch", "aria-hidden": true }, svg("circle", { cx: 5, cy: 5, r: 5, fill: colours.get(name) ?? grey })), name];
}

/** @type {(experiment: Experiment) => boolean} */
export const gainIsProved = (experiment) => experiment.gain_low > 0 || experiment.gain_high < 0;

/** @type {(experiment: Experiment) => HTMLElement} */
export function verdictPanel(experiment) {
  const gain = { value: experiment.gain, low: experiment.gain_low, high: experiment.gain_high };
  return el("section", { class: `panel experiment-verdict ${experiment.verdict.ship === null ? "" : "good"}` },
    el("h2", {}, "Verdict"),
    el("strong", {}, experiment.verdict.text),
    gain.value !== 0 && note("Each trial has earned ", spelled(gain, unitsOf(experiment)), " against an even split."),
    experiment.sample_ratio_warning && alert("warn", "Sample ratio mismatch",
      "The arms' trials do not fit the probabilities they were drawn with. Events may be lost for some arms, so distrust these rates."));
}

/** @type {(difference: Difference, reach: number, colour: string) => Element} */
function liftBar({ value, low, high }, reach, colour) {
  /** @type {(lift: number) => string} */
  const x = (lift) => `${50 + 47 * Math.min(Math.max(lift / reach, -1), 1)}%`;
  return svg("svg", { class: "interval", "aria-hidden": true },
    svg("line", { class: "zero", x1: "50%", x2: "50%", y1: 0, y2: "100%" }),
    svg("line", { x1: x(low), x2: x(high), y1: "50%", y2: "50%", stroke: colour }),
    svg("circle", { cx: x(value), cy: "50%", r: 5, fill: colour }));
}

/** @type {(title: string, ...content: unknown[]) => HTMLElement} */
const figure = (title, ...content) => el("div", {}, el("dt", {}, title), el("dd", {}, content));

/** @type {(experiment: Experiment, colours: Map<string, string>) => HTMLElement} */
export function armsPanel(experiment, colours) {
  const { arms, baseline, verdict } = experiment;
  const units = unitsOf(experiment);
  const baselineTrials = arms.find((arm) => arm.arm === baseline)?.trials;
  /** @type {(arm: Arm) => boolean} */
  const hasLift = (arm) => arm.arm !== baseline && arm.trials > 0 && baselineTrials > 0;
  /** @type {(arm: Arm) => number} */
  const rank = (arm) => (arm.arm === baseline || arm.arm === verdict.ship ? 2 : arm.p);
  const largest = new Set(arms.toSorted((a, b) => rank(b) - rank(a)).slice(0, shownArms));
  const shown = arms.filter((arm) => largest.has(arm));
  const reach = Math.max(Number.MIN_VALUE, ...shown.filter(hasLift).flatMap(({ lift }) => [-lift.low, lift.high]));

  /** @type {(arm: Arm) => HTMLElement} */
  const row = (arm) => el("li", {},
    el("div", { class: "row name" }, el("b", {}, named(arm.arm, colours)),
      arm.arm === verdict.ship && state("good", "Winner"), arm.arm === baseline && state("", "Baseline"), arm.retired && state("", "Retired")),
    el("dl", {},
      figure("Traffic", format.percent(arm.p)),
      figure("Trials", format.count(arm.trials)),
      units.converts ? figure("Conversions", format.count(arm.reward)) : figure("Total reward", format.number(arm.reward)),
      figure("Weighted rate", arm.trials ? [units.reward(arm.rate), note(`${units.reward(arm.low)} to ${units.reward(arm.high)}`)] : format.unknown),
      figure("Lift", hasLift(arm) ? [spelled(arm.lift, units), liftBar(arm.lift, reach, colours.get(arm.arm) ?? grey)] : format.unknown)));

  return panel("Arms",
    note("A rate weighs each trial by how unlikely its arm was, so it can differ from conversions over trials. ",
      `A lift is the rate less that of ${baseline}. The 95% intervals stay valid however often you look.`),
    el("ul", { class: "arms" }, shown.map(row)),
    arms.length > shownArms && note(`The ${shownArms} with most traffic, of ${format.count(arms.length)}.`));
}

/** @type {(learner: {rule: string, experiment: Experiment}, colours: Map<string, string>) => HTMLElement | undefined} */
export function segmentsPanel({ rule, experiment }, colours) {
  const { context } = experiment;
  if (!context) return undefined;
  if (!context.segments.length) return panel("Segments", note("No segment has enough trials yet."));
  const units = unitsOf(experiment);
  return panel("Segments",
    rule === "fixed"
      ? el("p", {}, `The fixed split does not use these features. The best single arm is ${context.best_arm}.`)
      : el("p", {}, `Against giving everyone ${context.best_arm}, the best single arm, each trial has earned `, spelled(context.gain, units), "."),
    note(`The arm with the highest estimated rate among recent trials, and its lead over ${context.best_arm} there. A small lead may be chance.`),
    table([
      { title: "Segment", class: "name", cell: (s) => `${s.feature}: ${s.value}` },
      { title: "Leader", class: "name", cell: (s) => named(s.leader, colours) },
      { title: "Lead", class: "number", cell: (s) => (s.leader === context.best_arm ? format.unknown : units.gap(s.lead) + units.suffix) },
      { title: "Rate", class: "number wide", cell: (s) => units.reward(s.rate) },
      { title: "Share of trials", class: "number wide", cell: (s) => format.percent(s.share) },
    ], context.segments));
}

/** @type {(overview: {models: {name: string, keys: number, key_per_user?: boolean}[]}) => HTMLElement[]} */
export function experimentAlerts({ models }) {
  return models.filter((model) => model.key_per_user).map((model) => alert("warn", `${model.name} seems to have a key for each user`,
    `Its ${format.count(model.keys)} keys have hardly any decisions each, and each key learns by itself.`,
    "Send the user as `id`, `unit` or OpenFeature's `targetingKey`. Leave `key` out, or use it for a few segments."));
}
