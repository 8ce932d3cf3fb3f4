// The server gives totals. Rates come from comparing the overviews that this tab has seen.

const keptSamples = 60;
const rateSpan = 10000;
const samples = [];
const learnedAt = new Map();
const advancedAt = new Map();

export const sum = (values) => values.reduce((a, b) => a + b, 0);
export const rejected = (model) => sum(Object.values(model.rejections ?? {}));

export function observe(overview) {
  const last = samples.at(-1);
  if (last && overview.time <= last.time) return;
  const models = new Map(overview.models.map((m) => [m.name, { events: m.events, learned: m.learned, expired: m.expired, rejected: rejected(m) }]));
  // What changed while the tab slept, or the service was away, may have changed long ago.
  const unbroken = last && overview.time - last.time < rateSpan;
  for (const [name, totals] of models) {
    if (unbroken && totals.learned > last.models.get(name)?.learned) learnedAt.set(name, overview.time);
  }
  for (const { partition, offset, lag } of overview.partitions) {
    const before = advancedAt.get(partition);
    if (lag && before?.lag && before.offset === offset) continue;
    const proven = lag === 0 || Boolean(unbroken && before && (before.lag === 0 || before.offset !== offset));
    advancedAt.set(partition, { offset, lag, proven, time: overview.time });
  }
  samples.push({ time: overview.time, models });
  // After the tab has slept, old samples would only blur the present.
  while (samples.length > keptSamples || overview.time - samples[0].time > 10 * rateSpan) samples.shift();
}

function between(from, to, name, total) {
  const moved = (to.models.get(name)?.[total] ?? 0) - (from.models.get(name)?.[total] ?? 0);
  return (1000 * Math.max(moved, 0)) / (to.time - from.time);
}

// Per second, or null until there are two samples.
export function rate(models, total) {
  if (samples.length < 2) return null;
  const last = samples.at(-1);
  const first = samples.slice(0, -1).find((s) => last.time - s.time <= rateSpan) ?? samples.at(-2);
  return sum(models.map((m) => between(first, last, m.name, total)));
}

export const eventRates = (model) => samples.slice(1).map((s, i) => between(samples[i], s, model.name, "events"));

// The log's clock is behind ours while a backlog is learned, so what this tab saw also counts.
export function sinceLearned(overview, model) {
  // A time in the future comes from a producer's wrong clock, and says nothing.
  const stamped = model.learned_at < overview.time + rateSpan ? model.learned_at : 0;
  const at = Math.max(stamped, learnedAt.get(model.name) ?? 0);
  return at ? overview.time - at : Infinity;
}

export const stillFor = (overview, partition) => overview.time - (advancedAt.get(partition.partition)?.time ?? overview.time);

/**
 * Whether events wait on a partition that this tab has not yet seen advance.
 * @type {(partition: {partition: number}) => boolean}
 */
export const isUnproven = ({ partition }) => !advancedAt.get(partition)?.proven;
