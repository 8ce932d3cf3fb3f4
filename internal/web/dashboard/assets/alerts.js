import { el } from "./dom.js";
import * as format from "./format.js";
import { isStop, stalled } from "./health.js";

// Remedies put commands between backquotes.
const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? el("code", {}, part) : part));

export function alert(tone, title, detail, remedy) {
  return el("div", { class: `alert ${tone}` },
    el("strong", {}, title),
    detail && el("p", {}, detail),
    remedy && el("p", {}, el("b", {}, "Remedy: "), withCode(remedy)));
}

const listed = (items) => `Partition${items.length > 1 ? "s" : ""} ${items.map((p) => p.partition).join(", ")}`;

export function instanceAlerts(status) {
  return [...Map.groupBy(status.problems, (p) => p.cause).values()].map((group) => {
    const [first] = group;
    if (first.partition === undefined) return alert("warn", "This instance has not joined its group", first.detail, first.remedy);
    if (isStop(first)) return alert("bad", `${listed(group)} stopped: ${first.cause}`, first.detail, first.remedy);
    return alert("warn", `${listed(group)}: ${first.cause}`, first.detail, first.remedy);
  });
}

// Leaves out the partitions that this instance has already explained.
export function partitionAlerts(overview, status) {
  const unexplained = ({ partition }) => !status.problems.some((p) => p.partition === partition);
  const unread = overview.partitions.filter((p) => p.error);
  const still = stalled(overview).filter(unexplained);
  return [
    unread.length > 0 && alert("bad", `${listed(unread)} cannot be read, so the totals are incomplete`, unread[0].error),
    still.length > 0 && alert("bad", `${listed(still)}: not advancing`,
      `${format.counted(still.reduce((lag, p) => lag + p.lag, 0), "event")} waiting, and no progress.`,
      "Open `/readyz` on the other instances: the owner gives the cause there and in its log."),
  ];
}
