import { get } from "./api.js";
import { el, link, patch, svg } from "./dom.js";
import * as format from "./format.js";
import { helping, keepingUp, learning, modelState } from "./health.js";
import { facts, firstEvent, gainOf, note, panel, state } from "./parts.js";
import { rejectionList } from "./rejections.js";
import { sourcesPanel, withSources } from "./sources.js";
import { eventRates, rate, rejected, sinceLearned, sum } from "./trend.js";

const shownRejections = 3;

export function overviewPage(root) {
  return async (overview, status) => {
    const rejections = sum([...overview.models.map(rejected), ...Object.values(overview.stray_rejections)]);
    const recent = rejections > 0 && (await get("rejections")).rejections.slice(0, shownRejections);
    patch(root,
      el("h1", { class: "unseen" }, "Overview"),
      el("div", { class: "verdicts" },
        verdict("Learning?", learning(overview)),
        verdict("Keeping up?", withSources(overview, keepingUp(overview, status))),
        verdict("Helping?", helping(overview))),
      overview.models.every((m) => m.events === 0) && welcome(overview),
      el("div", { class: "cards" }, overview.models.map((model) => card(overview, model))),
      sourcesPanel(overview),
      recent && panel(["Recent rejections", el("a", { href: link("rejections") }, `${format.count(rejections)} in all`)],
        rejectionList(overview, recent)));
  };
}

function verdict(question, { tone, answer, why }) {
  return el("section", { class: `panel verdict ${tone}` }, el("h2", {}, question), el("strong", {}, answer), note(why));
}

function welcome(overview) {
  return panel("Send a first event",
    note("Nothing has arrived yet. Run one of these, and this page fills in by itself."),
    [...Map.groupBy(overview.models, (m) => m.kind).values()].map(([model]) => firstEvent(model)));
}

function card(overview, model) {
  const { tone, answer } = modelState(overview, model);
  const learned = model.learned > 0;
  const rejecting = rate([model], "rejected") > 0;
  return el("section", { class: "panel card" },
    el("h2", {}, el("a", { href: link("keys", { model: model.name }) }, model.name), state(tone, answer)),
    note(`${model.kind} · ${model.rule} · ${format.counted(model.keys, "key")} · ${format.counted(model.learned, "round")}`),
    el("div", { class: "headline" },
      el("div", {},
        el("strong", {}, learned ? gainOf(model.gain) : format.unknown),
        note(`gain over ${format.baseline(model.kind)}`)),
      sparkline(eventRates(model))),
    facts([
      ["Events", format.perSecond(rate([model], "events"))],
      ["Lag", format.count(model.lag)],
      ["Last learned", learned ? format.ago(sinceLearned(overview, model)) : "never"],
      ["Open rounds", format.count(model.open)],
      ["Rejections", el("span", { class: rejecting && "bad" }, format.count(rejected(model)))],
      ["Recent gain", learned ? gainOf(model.recent_gain) : format.unknown],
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
