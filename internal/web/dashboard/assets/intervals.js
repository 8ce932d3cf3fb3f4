// @ts-check
// What a learner's page shows of intervals and of the correction.
import { grey, palette } from "./chart.js";
import * as format from "./format.js";
import { facts, gainOf, note, panel, table } from "./parts.js";

/** @typedef {{ rounds: number, coverage: number, score: number }} IntervalRecord */
/** @typedef {{ low: (number | null)[], high: (number | null)[] }} Band */

/** @param {string} level */
const percentOf = (level) => `${Number((100 * Number(level)).toPrecision(12))}%`;

/** @param {object} byLevel */
const rising = (byLevel) => Object.keys(byLevel).sort((a, b) => Number(a) - Number(b));

/**
 * The ends of the narrowest and the widest interval, as lines of the chart of predictions.
 * @param {{ intervals?: Record<string, Band> }} history
 */
export function intervalLines({ intervals = {} }) {
  const levels = rising(intervals);
  return levels
    .filter((_, i) => i === 0 || i === levels.length - 1)
    .flatMap((level, i) => {
      const line = { colour: i === 0 ? palette.get("teal") : grey, dashed: true };
      return [
        { ...line, label: `${percentOf(level)} low`, values: intervals[level].low },
        { ...line, label: `${percentOf(level)} high`, values: intervals[level].high },
      ];
    });
}

/** @param {{ intervals?: Record<string, IntervalRecord> }} learner */
export function intervalsPanel({ intervals }) {
  if (!intervals) return null;
  /** @type {(title: string, text: (record: IntervalRecord) => string) => object} */
  const figure = (title, text) => ({
    title,
    class: "number",
    cell: (/** @type {string} */ level) => (intervals[level].rounds ? text(intervals[level]) : format.unknown),
  });
  const columns = [
    { title: "Level", class: "name", cell: percentOf },
    figure("Coverage", (record) => format.percent(record.coverage)),
    figure("Score", (record) => format.number(record.score)),
    figure("Rounds", (record) => format.count(record.rounds)),
  ];
  return panel(
    "Intervals",
    note("Coverage is the share of outcomes within their interval. The score is the width plus a penalty for misses."),
    table(columns, rising(intervals)),
  );
}

/** @param {{ rounds: number, mean_loss: number, uncorrected_mean_loss?: number }} learner */
export function correctionPanel({ rounds, mean_loss: loss, uncorrected_mean_loss: uncorrected }) {
  if (!rounds || !uncorrected) return null;
  return panel(
    "Correction",
    note("What removing the error that all experts share has gained."),
    facts([
      ["Gain", gainOf((uncorrected - loss) / uncorrected)],
      ["Mean loss with it", format.number(loss)],
      ["Without it", format.number(uncorrected)],
    ]),
  );
}
