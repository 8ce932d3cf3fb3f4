// Whether events are getting from the log into the store. No other figure can be trusted unless they are.
import * as format from "./format.js";
import { isUnproven, stillFor } from "./trend.js";

// Checkpoints are at most two seconds apart while events wait.
const doubtfulAfter = 6000;
const stalledAfter = 15000;

/** @typedef {{tone: string, answer: string, why?: string}} Verdict */
/** @typedef {{partition: number, lag: ?number, error?: string}} Partition */
/** @typedef {{time: number, lag: ?number, partitions: Partition[]}} Overview */
/** @typedef {{problems: {cause: string, partition?: number}[], unsaved: {partition: number}[]}} Status */

/** @type {(tone: string, answer: string, why?: string) => Verdict} */
export const verdict = (tone, answer, why) => ({ tone, answer, why });

/**
 * Only a partition's owner knows why it stopped. Any instance can see that it stands still.
 * @type {(overview: Overview) => Partition[]}
 */
export const stalled = (overview) => overview.partitions.filter((p) => stillFor(overview, p) > stalledAfter);

/** @type {(problem: {cause: string}) => boolean} */
export const isStop = (problem) => !["not_joined", "starting", "waiting"].includes(problem.cause);

/**
 * @param {Overview} overview
 * @param {Status} status
 * @returns {?Verdict} What is wrong or not yet known, or null if events flow.
 */
export function obstacle(overview, status) {
  const stops = status.problems.filter(isStop);
  if (stops.some((stop) => stop.partition === undefined)) return verdict("bad", "No", "Kafka keeps this instance out of its group");
  if (stops.length) return verdict("bad", "No", `${format.counted(stops.length, "partition")} stopped`);
  if (status.unsaved.length) return verdict("bad", "No", "The store is not taking checkpoints");
  if (overview.lag === null) return verdict("warn", "Unknown", "Kafka or the store did not answer");
  const still = Math.max(...overview.partitions.map((p) => stillFor(overview, p)));
  const waiting = `${format.counted(overview.lag, "event")} waiting`;
  const unsaved = `${waiting}, and a partition has saved nothing for at least ${format.duration(still)}`;
  if (still > stalledAfter) return verdict("bad", "No", unsaved);
  if (status.problems.length) return verdict("warn", "Paused", "This instance is starting, rebalancing or waiting for a server");
  if (still > doubtfulAfter) return verdict("warn", "Unknown", unsaved);
  return overview.partitions.some(isUnproven) ? verdict("", "Measuring", waiting) : null;
}
