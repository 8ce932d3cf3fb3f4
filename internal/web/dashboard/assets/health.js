// Turns figures into the three answers that someone on call needs.
import * as format from "./format.js";
import { rate, sinceLearned, stillFor } from "./trend.js";

const stalledAfter = 15000;
const learnedLately = 60000;
const tolerableDelay = 5000;
// A few events are always between checkpoints.
const ordinaryLag = 100;
const fewestRounds = 32;
// A gain within this of zero is a tie.
const tie = 0.01;
const slipping = -0.05;

const verdict = (tone, answer, why) => ({ tone, answer, why });

function names(models) {
  const shown = models.slice(0, 3).map((m) => m.name).join(", ");
  return models.length > 3 ? `${shown} and ${models.length - 3} more` : shown;
}

export function gainTone(gain) {
  if (Math.abs(gain) < tie) return "";
  return gain > 0 ? "good" : "bad";
}

export function modelState(overview, model) {
  if (model.events === 0) return verdict("", "No events");
  if (model.frozen) return verdict("warn", "Frozen");
  if (model.pinned) return verdict("warn", "Pinned");
  if (rate([model], "rejected") > rate([model], "events") / 2) return verdict("bad", "Rejecting");
  if (model.learned > 0 && sinceLearned(overview, model) < learnedLately) return verdict("good", "Learning");
  return verdict("", model.open > 0 ? "Awaiting outcomes" : "Idle");
}

export function learning(overview) {
  const inState = (answer) => overview.models.filter((m) => modelState(overview, m).answer === answer);
  const [active, rejecting, held] = [inState("Learning"), inState("Rejecting"), [...inState("Frozen"), ...inState("Pinned")]];
  const answer = active.length ? "Partly" : "No";
  if (rejecting.length) return verdict("bad", answer, `Most events are rejected: ${names(rejecting)}`);
  if (held.length) return verdict("warn", answer, `Frozen or pinned: ${names(held)}`);

  const learners = overview.models.filter((m) => m.learned > 0);
  if (!learners.length) return verdict("", "Not yet", "No round has had its outcome");
  const speed = rate(learners, "learned");
  const last = `Last learned ${format.ago(Math.min(...learners.map((m) => sinceLearned(overview, m))))}`;
  if (!active.length) return verdict("", "Idle", last);
  return verdict("good", "Yes", speed ? `Rounds learned: ${format.perSecond(speed)}` : last);
}

// Only a partition's owner knows why it stopped. Any instance can see that it stands still.
export const stalled = (overview) => overview.partitions.filter((p) => stillFor(overview, p) > stalledAfter);

export const isStop = (problem) => !["not_joined", "starting", "waiting"].includes(problem.cause);

export function keepingUp(overview, status) {
  const stops = status.problems.filter(isStop);
  if (stops.some((stop) => stop.partition === undefined)) return verdict("bad", "No", "Kafka keeps this instance out of its group");
  if (stops.length) return verdict("bad", "No", `${format.counted(stops.length, "partition")} stopped`);
  if (overview.lag === null) return verdict("warn", "Unknown", "Kafka or the store did not answer");
  const waiting = `${format.counted(overview.lag, "event")} waiting`;
  if (stalled(overview).length) return verdict("bad", "No", waiting);
  if (status.problems.length) return verdict("warn", "Paused", "This instance is starting, rebalancing or waiting for a server");
  if (overview.lag <= ordinaryLag) return verdict("good", "Yes", overview.lag ? waiting : "No events waiting");
  const speed = rate(overview.models, "events");
  if (speed === null) return verdict("", "Measuring", waiting);
  if (speed === 0) return verdict("warn", "Behind", waiting);
  const delay = (1000 * overview.lag) / speed;
  return delay < tolerableDelay ? verdict("good", "Yes", waiting) : verdict("warn", "Behind", `${waiting}, about ${format.duration(delay)} of work`);
}

export function helping(overview) {
  const judged = overview.models.filter((m) => m.learned >= fewestRounds);
  if (!judged.length) return verdict("", "Too early", `A model is judged after ${fewestRounds} rounds`);
  const ahead = judged.filter((m) => m.gain >= tie);
  const behind = judged.filter((m) => m.gain <= -tie);
  if (behind.length) return verdict(ahead.length ? "warn" : "bad", ahead.length ? "Partly" : "No", `Behind equal weights: ${names(behind)}`);
  // A bandit's last thousand rewards are too noisy to raise an alarm.
  const worsening = judged.filter((m) => m.kind !== "bandit" && m.recent_gain < slipping);
  if (worsening.length) return verdict("warn", "Not lately", `Lately behind equal weights: ${names(worsening)}`);
  if (!ahead.length) return verdict("", "Level", "As good as equal weights so far");
  return verdict("good", "Yes", `Ahead of equal weights: ${ahead.length} of ${format.counted(judged.length, "model")}`);
}
