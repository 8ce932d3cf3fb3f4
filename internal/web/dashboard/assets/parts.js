// Pieces that several pages share.
import { hasToken } from "./api.js";
import { el, link } from "./dom.js";
import * as format from "./format.js";
import { gainTone } from "./health.js";

export const state = (tone, text) => el("span", { class: `state ${tone}` }, text);

// A gain that may be luck has no colour.
export const gainOf = (gain, proved = true) => el("span", { class: proved && gainTone(gain) }, format.gain(gain));

export const note = (...content) => el("p", { class: "note" }, content);

export const panel = (title, ...content) => el("section", { class: "panel" }, el("h2", {}, title), content);

export function facts(pairs) {
  return el("dl", { class: "facts" }, pairs.filter(Boolean).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));
}

// Each column has a title, a cell function and optionally a class: "number" aligns it to the
// right, and "wide" moves it below the others on a phone.
export function table(columns, rows) {
  return el("div", { class: "scroll" }, el("table", { class: "data" },
    el("thead", {}, el("tr", {}, columns.map((c) => el("th", { class: c.class, scope: "col" }, c.title)))),
    el("tbody", {}, rows.map((row) => el("tr", {}, columns.map((c) => el("td", { class: c.class, "data-title": c.title }, c.cell(row))))))));
}

export function switches({ frozen, pinned, retired }) {
  return [
    frozen && state("warn", "Frozen"),
    pinned ? state("warn", `Pinned to ${pinned}`) : null,
    retired && state("", `Retired: ${retired.slice(0, 5).join(", ")}${retired.length > 5 ? ", …" : ""}`),
  ];
}

export function tabs(label, choices) {
  return el("nav", { class: "tabs", "aria-label": label },
    choices.map(({ text, href, current }) => el("a", { href, "aria-current": current && "page" }, text)));
}

export const modelTabs = (page, overview, chosen) =>
  overview.models.map(({ name }) => ({ text: name, href: link(page, { model: name }), current: name === chosen }));

const firstEvents = {
  series: [["events", { key: "first", value: 100 }]],
  ensemble: [["events", { key: "first", advice: { a: 101, b: 95 }, value: 100 }]],
  bandit: [["predict", { type: "predict", id: "user42" }], ["events", { id: "user42", value: 1 }]],
};

export function firstEvent(model) {
  const command = ([route, event]) => {
    const token = hasToken() ? ` -H "Authorization: Bearer $${route === "predict" ? "DECIDE" : "WRITE"}_TOKEN"` : "";
    return `curl ${new URL(`v1/${route}`, location.href)}${token} -d '${JSON.stringify({ model: model.name, ...event })}'`;
  };
  return el("pre", {}, firstEvents[model.kind].map(command).join("\n"));
}
