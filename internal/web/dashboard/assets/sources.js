// The sources' place on the overview.
import { alert } from "./alerts.js";
import { el } from "./dom.js";
import * as format from "./format.js";
import { panel, state, table } from "./parts.js";

/**
 * @typedef {{name: string, topic: string, models: string[], lag: number | null, problem?: string}} Source
 * @typedef {{time: number, sources?: Source[], models: {name: string, source_time?: number}[]}} Overview
 * @typedef {{tone: string, answer: string, why?: string}} Verdict
 */

// A relay that keeps up moves its models' time every few seconds.
const tolerableDelay = 30000;
// A relay that has read nothing yet gives a time in 1970.
const firstRealTime = Date.UTC(1971);

/**
 * How far behind the source's models are, in milliseconds.
 * @param {Overview} overview
 * @param {Source} source
 * @returns {number | null}
 */
function delayOf(overview, source) {
  const earliest = Math.min(...overview.models.filter((m) => source.models.includes(m.name)).map((m) => m.source_time ?? 0));
  return earliest < firstRealTime ? null : Math.max(overview.time - earliest, 0);
}

/**
 * @param {Overview} overview
 * @param {Source} source
 * @returns {Verdict}
 */
function sourceState(overview, source) {
  const delay = delayOf(overview, source);
  if (source.problem) return { tone: "bad", answer: "Paused" };
  if (delay === null) return { tone: "", answer: "Starting" };
  return delay > tolerableDelay ? { tone: "warn", answer: "Behind" } : { tone: "good", answer: "Live" };
}

/**
 * The events topic can have no lag while its sources have. This corrects a good verdict on it.
 * @param {Overview} overview
 * @param {Verdict} ofEvents
 * @returns {Verdict}
 */
export function withSources(overview, ofEvents) {
  const inState = (/** @type {string} */ answer) => overview.sources?.find((s) => sourceState(overview, s).answer === answer);
  const [paused, behind] = [inState("Paused"), inState("Behind")];
  if (paused && ofEvents.tone !== "bad") return { tone: "bad", answer: "No", why: `Source ${paused.name} is paused` };
  if (behind && ofEvents.tone === "good") return { tone: "warn", answer: "Behind", why: `Source ${behind.name} is behind` };
  return ofEvents;
}

/**
 * @param {Overview} overview
 * @returns {HTMLElement | null}
 */
export function sourcesPanel(overview) {
  if (!overview.sources) return null;
  const delay = (/** @type {Source} */ source) => delayOf(overview, source);
  return panel("Sources",
    overview.sources.filter((s) => s.problem).map((s) => alert("bad", `Source ${s.name} is paused`, s.problem, "Run `weighvane check`.")),
    table([
      { title: "Source", cell: (s) => el("b", {}, s.name) },
      { title: "State", cell: (s) => state(sourceState(overview, s).tone, sourceState(overview, s).answer) },
      { title: "Topic", class: "wide", cell: (s) => s.topic },
      { title: "Models", class: "wide", cell: (s) => s.models.join(", ") },
      { title: "Lag", class: "number", cell: (s) => format.count(s.lag) },
      { title: "Behind by", class: "number", cell: (s) => (delay(s) === null ? format.unknown : format.duration(delay(s))) },
    ], overview.sources));
}
