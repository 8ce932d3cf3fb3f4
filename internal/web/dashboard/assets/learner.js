import { getOfModel } from "./api.js";
import { Chart, grey, palette } from "./chart.js";
import { el, link, patch } from "./dom.js";
import { armsPanel, gainIsProved, segmentsPanel, verdictPanel } from "./experiment.js";
import * as format from "./format.js";
import { correctionPanel, intervalLines, intervalsPanel } from "./intervals.js";
import { facts, gainOf, note, switches, tabs } from "./parts.js";
import { recorder } from "./recording.js";
import { expertsPanel, shadowsPanel } from "./standings.js";

export function learnerPage(root, { model, key = "", horizon }, refresh) {
  const [head, standings] = [0, 1].map(() => el("div", { class: "stack" }));
  const recording = recorder({ model, key }, refresh);
  const charts = { weights: new Chart("weights"), outcomes: new Chart("outcomes"), lead: new Chart("lead"), regret: new Chart("regret") };
  root.append(head, recording.element, el("div", { class: "charts" }, Object.values(charts).map((chart) => chart.element)), standings);

  let colours = new Map();
  return async (overview, status) => {
    const learner = await getOfModel(model, "learner", { key, horizon });
    const history = await getOfModel(model, "history", { key, horizon: learner.horizon });
    const points = learner.watched ? history.points : [];
    colours = recolour(colours, learner, points);

    const { experiment } = learner;
    patch(head, heading(learner),
      experiment && [verdictPanel(experiment), armsPanel(experiment, colours), segmentsPanel(learner, colours)],
      summary(learner));
    const rounds = points.map((p) => p.round);
    // The last point is the learner as it stands, which has no time while the log's clock does not run.
    const times = new Map(points.map((p) => [p.round, p.time || (p === points.at(-1) ? overview.time : 0)]).filter(([, time]) => time > 0));
    for (const chart of Object.values(charts)) chart.times = times;
    charts.weights.show({ rounds, ...weights(learner, points, colours) });
    charts.outcomes.show(outcomes(learner, history));
    charts.lead.show({ rounds, ...lead(learner, points) });
    charts.regret.show({ rounds, ...regret(learner, points) });
    recording.show(learner, status, points.length > 0);
    patch(standings,
      intervalsPanel(learner),
      correctionPanel(learner),
      learner.experts && expertsPanel(learner, colours),
      learner.shadows && shadowsPanel(learner));
  };
}

// Gives a colour to the experts that have mattered most. One that has a colour keeps it.
function recolour(before, learner, points) {
  const importance = new Map(Object.entries(learner.weights).map(([name, weight]) => [name, Math.abs(weight)]));
  for (const point of points) {
    for (const [name, weight] of Object.entries(point.weights)) {
      importance.set(name, (importance.get(name) ?? 0) + Math.abs(weight) / points.length);
    }
  }
  const chosen = [...importance].sort((a, b) => b[1] - a[1]).slice(0, palette.size).map(([name]) => name).sort();
  // An arm called green must not be drawn in orange.
  const claimed = (name) => (before.size ? before : palette).get(name);
  const free = [...palette.values()].filter((colour) => !chosen.some((name) => claimed(name) === colour));
  return new Map(chosen.map((name) => [name, claimed(name) ?? free.shift()]));
}

function heading(learner) {
  const { model, key, horizons } = learner;
  return el("div", {},
    note(el("a", { href: link("keys", { model }) }, model), ` · ${learner.kind} · ${learner.rule}`, learner.loss && ` · ${learner.loss} loss`),
    el("div", { class: "row" }, el("h1", {}, key ? format.keyName(key) : model), switches(learner)),
    horizons.some((h) => h > 0) && tabs("Horizons", horizons.map((h) => ({
      text: h ? `Horizon ${h}` : "No horizon", href: link("learner", { model, key, horizon: h }), current: h === learner.horizon,
    }))));
}

function summary(learner) {
  const bandit = learner.kind === "bandit";
  const ifLearned = (content) => (learner.rounds ? content : format.unknown);
  return el("section", { class: "panel summary" }, facts([
    ["Gain", ifLearned(gainOf(learner.gain, !learner.experiment || gainIsProved(learner.experiment)))],
    [bandit ? "Mean reward" : "Mean loss", ifLearned(format.number(learner.mean_loss))],
    [bandit ? "With an even split" : "With equal weights", ifLearned(format.number(learner.even_mean_loss))],
    ["Rounds learned", format.count(learner.rounds)],
    ["Pending", format.count(learner.pending)],
    !bandit && ["Expired", format.count(learner.expired)],
    learner.skipped > 0 && ["Not learned from", format.count(learner.skipped)],
  ]));
}

function weights(learner, points, colours) {
  const experts = Object.keys(learner.weights).length;
  const bandit = learner.kind === "bandit";
  const subset = experts > colours.size ? ` The ${colours.size} largest of ${format.count(experts)} are drawn.` : "";
  return {
    title: bandit ? "Allocation over time" : "Weights over time",
    caption: (bandit ? "The share of traffic that each arm gets." : "How much each expert is trusted.") + subset,
    shares: true,
    lines: [...colours].map(([label, colour]) => ({
      label, colour, values: points.map((p) => (Object.hasOwn(p.weights, label) ? p.weights[label] : null)),
    })),
  };
}

function outcomes(learner, history) {
  const n = learner.watched ? history.outcomes.length : 0;
  return {
    title: "Prediction against outcome",
    caption: `The last ${format.counted(n, "round")}.`,
    rounds: Array.from({ length: n }, (_, i) => learner.rounds - n + 1 + i),
    lines: [
      { label: "Outcome", colour: palette.get("orange"), values: history.outcomes },
      { label: "Prediction", colour: palette.get("blue"), values: history.predictions },
      ...intervalLines(history),
    ],
  };
}

function lead(learner, points) {
  const bandit = learner.kind === "bandit";
  return {
    title: `Lead over ${format.baseline(learner.kind)}`,
    caption: `${bandit ? "Estimated extra conversions, or rewards at the top of their range" : "Loss saved so far"}. It rises while learning helps.`,
    lines: [{ label: "Lead", colour: palette.get("green"), values: points.map((p) => (bandit ? p.learner - p.even : p.even - p.learner)) }],
  };
}

function regret({ certificate }, points) {
  if (!certificate) return { lines: [] };
  return {
    title: "Regret against its bound",
    caption: certificate.no_bound ? `No bound holds: ${certificate.no_bound}.` : `Loss beyond the best expert's, now ${certificate.expert}. Below 0, it beats them all.`,
    lines: [
      { label: "Regret", colour: palette.get("blue"), values: points.map((p) => p.regret) },
      !certificate.no_bound && { label: "Bound", colour: grey, dashed: true, values: points.map((p) => p.limit) },
    ].filter(Boolean),
  };
}
