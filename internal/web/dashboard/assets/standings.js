// The tables on a learner's page.
import { grey } from "./chart.js";
import { el, svg } from "./dom.js";
import * as format from "./format.js";
import { gainOf, note, panel, table } from "./parts.js";

const shownRows = 100;

const figure = (title, text, extra = "") => ({ title, class: `number ${extra}`, cell: text });
const graphic = (name, ...shapes) => svg("svg", { class: name, "aria-hidden": true }, shapes);
const along = (share) => `${100 * Math.min(Math.max(share, 0), 1)}%`;

function named(name, colours) {
  return [graphic("swatch", svg("circle", { cx: 5, cy: 5, r: 5, fill: colours.get(name) ?? grey })), name];
}

function ranking(columns, rows, size) {
  const heaviest = rows.toSorted((a, b) => size(b) - size(a)).slice(0, shownRows);
  return [table(columns, heaviest), rows.length > shownRows && note(`The first ${shownRows} of ${format.count(rows.length)}.`)];
}

export function expertsPanel({ experts }, colours) {
  const bar = (e) => graphic("bar", svg("rect", { width: along(Math.abs(e.weight)), height: "100%", rx: 3, fill: colours.get(e.expert) ?? grey }));
  return panel("Experts",
    note("Each over the rounds it was awake. Regret is the learner's loss less that expert's."),
    ranking([
      { title: "Expert", class: "name", cell: (e) => named(e.expert, colours) },
      figure("Weight", (e) => format.percent(e.weight)),
      { title: "", class: "graphic wide", cell: bar },
      figure("Mean loss", (e) => format.number(e.rounds ? e.mean_loss : null)),
      figure("Rounds", (e) => format.count(e.rounds), "wide"),
      figure("Regret", (e) => format.number(e.regret), "wide"),
      figure("Bound", (e) => format.number(e.bound === null ? null : e.bound + e.measured + e.drift + (e.correction ?? 0)), "wide"),
    ], experts, (e) => Math.abs(e.weight)));
}

export function shadowsPanel({ shadows }) {
  return panel("Shadows",
    note("Other rules, scored on the same rounds without publishing. A gain means that the shadow did better."),
    table([
      { title: "Shadow", class: "name", cell: (s) => s.name },
      { title: "Rule", class: "wide", cell: (s) => s.rule },
      figure("Gain over live", (s) => (s.live_mean_loss ? gainOf((s.live_mean_loss - s.mean_loss) / Math.abs(s.live_mean_loss)) : format.unknown)),
      figure("Mean loss", (s) => format.number(s.mean_loss)),
      figure("Live mean loss", (s) => format.number(s.live_mean_loss), "wide"),
      figure("Rounds", (s) => format.count(s.rounds), "wide"),
    ], shadows));
}
