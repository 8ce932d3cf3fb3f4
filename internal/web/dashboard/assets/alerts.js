import { el } from "./dom.js";
import { isStop, stalled } from "./flow.js";
import * as format from "./format.js";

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
  const problems = [...Map.groupBy(status.problems, (p) => p.cause).values()].map((group) => {
    const [first] = group;
    if (first.partition === undefined) return alert("warn", "This instance has not joined its group", first.detail, first.remedy);
    if (isStop(first)) return alert("bad", `${listed(group)} stopped: ${first.cause}`, first.detail, first.remedy);
    return alert("warn", `${listed(group)}: ${first.cause}`, first.detail, first.remedy);
  });
  const { unsaved } = status;
  return [
    problems,
    unsaved.length > 0 && alert("bad", `${listed(unsaved)}: nothing is being saved`, unsaved[0].detail,
      "Bring the store back, or give it more memory or disk. The events wait in Kafka, and saving resumes by itself."),
  ];
}

// Leaves out the partitions that this instance has already explained.
export function partitionAlerts(overview, status) {
  const unexplained = ({ partition }) => ![...status.problems, ...status.unsaved].some((p) => p.partition === partition);
  const unread = overview.partitions.filter((p) => p.error);
  const still = stalled(overview).filter(unexplained);
  return [
    unread.length > 0 && alert("bad", `${listed(unread)} cannot be read, so the totals are incomplete`, unread[0].error),
    still.length > 0 && alert("bad", `${listed(still)}: not advancing`,
      `${format.counted(still.reduce((lag, p) => lag + p.lag, 0), "event")} waiting, and no progress.`,
      "The instance that owns a partition gives the cause in its log and on its own dashboard. If none owns it, start one. `weighvane check` tries Kafka and the store."),
  ];
}
