import { get } from "./api.js";
import { el, link, patch } from "./dom.js";
import * as format from "./format.js";
import { facts, modelTabs, note, panel, tabs } from "./parts.js";

export function rejectionsPage(root, { model }) {
  const [head, examples] = [0, 1].map(() => el("div", { class: "stack" }));
  root.append(head, examples);
  return async (overview) => {
    const { rejections } = await get("rejections", { model });
    patch(head,
      el("h1", {}, "Rejections"),
      tabs("Models", [{ text: "All models", href: link("rejections"), current: !model }, ...modelTabs("rejections", overview, model)]),
      totals(overview, model));
    if (isBeingRead(examples)) return;
    patch(examples, panel("The latest of each model and reason", rejections.length
      ? [
        note("The list holds still while text in it is selected. ", el("code", {}, "weighvane tail --topic rejected"), " prints every one, whole."),
        rejectionList(overview, rejections),
      ]
      : note("No recent rejections.")));
  };
}

/**
 * Whether some of an element's text is selected, or is being dragged over.
 * @param {HTMLElement} element
 * @returns {boolean}
 */
export function isBeingRead(element) {
  const selection = getSelection();
  return element.matches(":active") || (!selection.isCollapsed && selection.containsNode(element, true));
}

function totals(overview, model) {
  const counts = overview.models.filter((m) => !model || m.name === model).map((m) => m.rejections ?? {});
  if (!model) counts.push(overview.stray_rejections);
  const byReason = new Map();
  for (const [reason, n] of counts.flatMap(Object.entries)) byReason.set(reason, (byReason.get(reason) ?? 0) + n);
  const commonest = [...byReason].sort((a, b) => b[1] - a[1]);
  return commonest.length > 0 && panel("By reason, since the start", facts(commonest.map(([reason, n]) => [reason, format.count(n)])));
}

export function rejectionList(overview, rejections) {
  return el("ul", { class: "rejections" }, rejections.map((r) => el("li", {},
    el("div", { class: "row" },
      el("code", { class: "bad" }, r.reason),
      el("span", { class: "note" },
        [r.model, r.time > 0 && format.ago(overview.time - r.time), `partition ${r.partition}, offset ${r.offset}`].filter(Boolean).join(" · "))),
    el("p", {}, r.detail),
    r.event !== "" && el("pre", {}, r.event, r.omitted_bytes > 0 && el("mark", {}, `… ${format.counted(r.omitted_bytes, "byte")} left out …`), r.event_end))));
}
