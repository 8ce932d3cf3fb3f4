// Turns figures into the three answers that someone on call needs.
import { obstacle, verdict } from "./flow.js";
import * as format from "./format.js";
import { rate, sinceLearned } from "./trend.js";

const lately = 60000;
const tolerableDelay = 5000;
// A few events are always between checkpoints.
const ordinaryLag = 100;
const fewestRounds = 32;
// After so many trials, a bandit that has had no reward is probably not being sent any.
const fewestUnrewarded = 1000;
// A gain within this of zero is a tie.
const tie = 0.01;
const slipping = -0.05;

function names(models) {
  const shown = models.slice(0, 3).map((m) => m.name).join(", ");
  return models.length > 3 ? `${shown} and ${models.length - 3} more` : shown;
}

export function gainTone(gain) {
  if (Math.abs(gain) < tie) return "";
  return gain > 0 ? "good" : "bad";
}

/** @type {(tally: {count: number, failed: number}) => boolean} */
const mostlyFailed = ({ count, failed }) => failed > count / 2;

/** @type {(model: {expired: number, learned: number}) => boolean} */
const isExpiring = (model) => (model.expired > 0 && model.learned === 0) || rate([model], "expired") > rate([model], "learned");

/**
 * The recent sum covers about a thousand trials. Where those usually bring three rewards or more,
 * chance alone does not take it down to a hundredth of that.
 * @param {{rounds: number, overall: {learner: number}, recent: {learner: number}}} model
 * @returns {boolean}
 */
function lacksRewards({ rounds, overall, recent }) {
  if (rounds < fewestUnrewarded) return false;
  const usual = (1000 * overall.learner) / rounds;
  return usual === 0 || (usual >= 3 && recent.learner < usual / 100);
}

// The why of a state that needs attention is followed by the names of the models in it.
export function modelState(overview, model) {
  const { events, outcomes, rounds } = model.latest;
  const everyKey = (count) => count > 0 && count === model.keys;
  const held = "Frozen or pinned";
  if (model.events === 0) return verdict("", "No events");
  if (mostlyFailed(outcomes)) return verdict("bad", "Rejecting", "Most of the latest outcomes were rejected");
  if (mostlyFailed(events)) return verdict("bad", "Rejecting", "Most of the latest events were rejected");
  if (model.frozen || everyKey(model.frozen_keys)) return verdict("warn", "Frozen", held);
  if (model.pinned || everyKey(model.pinned_keys)) return verdict("warn", "Pinned", held);
  if (mostlyFailed(rounds) && overview.time - rounds.at < lately) return verdict("warn", "Skipping", "Most rounds are of keys that were frozen, pinned or reset");
  if (isExpiring(model)) return verdict("warn", "Expiring", "Most rounds end with no outcome, or no predict");
  if (model.kind === "bandit" && lacksRewards(model)) return verdict("warn", "No rewards", "No trial has lately had a reward");
  if (model.rounds > 0 && sinceLearned(overview, model) < lately) return verdict("good", "Learning");
  return verdict("", model.open > 0 ? "Awaiting outcomes" : "Idle");
}

// Strays matter while they come, and for as long as nothing else has come since.
function isStraying({ time, stray_at, models }) {
  const age = time - stray_at;
  return stray_at > 0 && age > -lately && (age < lately || models.every((m) => m.latest.events.at < stray_at));
}

export function learning(overview, status) {
  const blocked = obstacle(overview, status);
  if (blocked) {
    const elsewhere = blocked.answer === "No" && overview.partitions.length > 1 && rate(overview.models, "learned") > 0;
    return elsewhere ? { ...blocked, answer: "Partly" } : blocked;
  }
  const states = overview.models.map((model) => ({ name: model.name, ...modelState(overview, model) }));
  const active = states.some((s) => s.tone === "good");
  const answer = active ? "Partly" : "No";
  const blame = ({ tone, why }) => verdict(tone, answer, `${why}: ${names(states.filter((s) => s.why === why))}`);
  const [failing, held] = ["bad", "warn"].map((tone) => states.find((s) => s.tone === tone));
  if (failing) return blame(failing);
  const paused = overview.sources?.find((source) => source.problem);
  if (paused) return verdict("bad", answer, `Source ${paused.name} is paused`);
  if (isStraying(overview)) return verdict(active ? "warn" : "bad", answer, "Events that are unreadable, or name no known model, are being rejected");
  if (held) return blame(held);

  const learners = overview.models.filter((m) => m.rounds > 0);
  if (!learners.length) return verdict("", "Not yet", "No round has had its outcome");
  const speed = rate(learners, "learned");
  const last = `Last learned ${format.ago(Math.min(...learners.map((m) => sinceLearned(overview, m))))}`;
  if (!active) return verdict("", "Idle", last);
  return verdict("good", "Yes", speed ? `Rounds learned: ${format.perSecond(speed)}` : last);
}

export function keepingUp(overview, status) {
  const blocked = obstacle(overview, status);
  if (blocked) return blocked;
  const waiting = `${format.counted(overview.lag, "event")} waiting`;
  if (overview.lag <= ordinaryLag) return verdict("good", "Yes", overview.lag ? waiting : "No events waiting");
  const speed = rate(overview.models, "events");
  if (speed === null) return verdict("", "Measuring", waiting);
  if (speed === 0) return verdict("warn", "Behind", waiting);
  const delay = (1000 * overview.lag) / speed;
  return delay < tolerableDelay ? verdict("good", "Yes", waiting) : verdict("warn", "Behind", `${waiting}, about ${format.duration(delay)} of work`);
}

export function helping(overview, status) {
  if (overview.partitions.some((p) => p.error)) return verdict("warn", "Unknown", "Some partitions cannot be read");
  if (obstacle(overview, status)?.tone) return verdict("warn", "Unknown", "The figures are not up to date");
  const grown = overview.models.filter((m) => m.rounds >= fewestRounds);
  if (!grown.length) return verdict("", "Too early", `A model is judged after ${fewestRounds} rounds`);
  const judged = grown.filter((m) => !m.gain_unproved);
  if (!judged.length) return verdict("", "Not proved", `No gain over an even split is proved: ${names(grown)}`);
  const ahead = judged.filter((m) => m.gain >= tie);
  const behind = judged.filter((m) => m.gain <= -tie);
  if (behind.length) return verdict(ahead.length ? "warn" : "bad", ahead.length ? "Partly" : "No", `Behind equal weights: ${names(behind)}`);
  // A bandit's last thousand rewards are too noisy to raise an alarm.
  const worsening = judged.filter((m) => m.kind !== "bandit" && m.recent_gain < slipping);
  if (worsening.length) return verdict("warn", "Not lately", `Lately behind equal weights: ${names(worsening)}`);
  if (!ahead.length) return verdict("", "Level", "As good as equal weights so far");
  return verdict("good", "Yes", `Ahead of equal weights: ${ahead.length} of ${format.counted(judged.length, "model")}`);
}
