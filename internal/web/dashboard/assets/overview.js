import { get } from "./api.js";
import { el, link, patch, svg } from "./dom.js";
import { obstacle } from "./flow.js";
import * as format from "./format.js";
import { helping, keepingUp, learning, modelState } from "./health.js";
import { facts, firstEvent, gainOf, note, panel, state } from "./parts.js";
import { isBeingRead, rejectionList } from "./rejections.js";
import { sourcesPanel, withSources } from "./sources.js";
import { eventRates, rate, rejected, sinceLearned, sum } from "./trend.js";

const shownRejections = 3;
const questions = [
  ["Learning?", learning],
  ["Keeping up?", (overview, status) => withSources(overview, keepingUp(overview, status))],
  ["Helping?", helping],
];

export function overviewPage(root) {
  const [figures, examples] = [0, 1].map(() => el("div", { class: "stack" }));
  root.append(el("h1", { class: "unseen" }, "Overview"), figures, examples);

  let shown;
  root.addEventListener("outage", ({ detail: age }) => {
    if (!shown) return;
    const unknown = { tone: "warn", answer: "Unknown", why: `The last figures came ${format.duration(age)} ago` };
    patch(figures, answers(() => unknown), cards({ ...shown, time: shown.time + age }, false));
    patch(examples);
  });

  return async (overview, status) => {
    shown = overview;
    const rejections = sum([...overview.models.map(rejected), ...Object.values(overview.stray_rejections)]);
    patch(figures,
      answers((judge) => judge(overview, status)),
      rejections === 0 && overview.lag === 0 && overview.models.every((m) => m.events === 0) && welcome(overview),
      cards(overview, !obstacle(overview, status)),
      sourcesPanel(overview));
    const recent = rejections > 0 && latestOfEach((await get("rejections")).rejections).slice(0, shownRejections);
    if (isBeingRead(examples)) return;
    patch(examples, recent && panel(["Recent rejections", el("a", { href: link("rejections") }, `${format.count(rejections)} in all`)],
      rejectionList(overview, recent)));
  };
}

/** @type {<T extends {model?: string, reason: string}>(rejections: T[]) => T[]} */
const latestOfEach = (rejections) => [...Map.groupBy(rejections, (r) => `${r.model} ${r.reason}`).values()].map(([latest]) => latest);

function answers(ask) {
  return el("div", { class: "verdicts" }, questions.map(([question, judge]) => {
    const { tone, answer, why } = ask(judge);
    return el("section", { class: `panel verdict ${tone}` }, el("h2", {}, question), el("strong", {}, answer), note(why));
  }));
}

const cards = (overview, current) => el("div", { class: "cards" }, overview.models.map((model) => card(overview, model, current)));

function welcome(overview) {
  return panel("Send a first event",
    note("Nothing has arrived yet. Run one of these, and this page fills in by itself."),
    [...Map.groupBy(overview.models, (m) => m.kind).values()].map(([model]) => firstEvent(model)));
}

// Unless the figures are current, a card claims neither that its model learns nor that it is idle.
function card(overview, model, current) {
  const { tone, answer, why } = modelState(overview, model);
  const learned = model.rounds > 0;
  const rejecting = rate([model], "rejected") > 0;
  return el("section", { class: "panel card" },
    el("h2", {}, el("a", { href: link("keys", { model: model.name }) }, model.name), current || why ? state(tone, answer) : state("", "Unknown")),
    note(`${model.kind} · ${model.rule} · ${format.counted(model.keys, "key")} · ${format.counted(model.rounds, "round")}${model.rounds < model.learned ? " since its reset" : ""}`),
    model.frozen_keys > 0 && answer !== "Frozen" && note(`${format.counted(model.frozen_keys, "key")} frozen`),
    model.silent_experts.length > 0 && el("p", { class: "note warn" }, `No forecasts lately from ${model.silent_experts.slice(0, 5).join(", ")}`),
    el("div", { class: "headline" },
      el("div", {},
        el("strong", {}, learned ? gainOf(model.gain, !model.gain_unproved) : format.unknown),
        note(`gain over ${format.baseline(model.kind)}`)),
      sparkline(eventRates(model))),
    facts([
      ["Events", format.perSecond(current ? rate([model], "events") : null)],
      ["Lag", format.count(model.lag)],
      ["Last learned", model.learned > 0 ? format.ago(sinceLearned(overview, model)) : "never"],
      ["Open rounds", format.count(model.open)],
      ["Rejections", el("span", { class: rejecting && "bad" }, format.count(rejected(model)))],
      ["Recent gain", learned ? gainOf(model.recent_gain, model.kind !== "bandit") : format.unknown],
    ]));
}

function sparkline(rates) {
  const top = Math.max(...rates);
  if (rates.length < 3 || top === 0) return null;
  const line = rates.map((r, i) => `${(100 * i) / (rates.length - 1)},${30 - (27 * r) / top}`).join(" ");
  return el("div", { class: "spark" },
    svg("svg", { viewBox: "0 0 100 31", preserveAspectRatio: "none", "aria-hidden": true },
      svg("polygon", { points: `0,31 ${line} 100,31` }), svg("polyline", { points: line })),
    note("events a second"));
}
