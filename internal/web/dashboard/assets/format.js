const locale = "en-US";
const formatter = (options) => new Intl.NumberFormat(locale, options).format;

const whole = formatter({ maximumFractionDigits: 0 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const significant = formatter({ maximumSignificantDigits: 4 });
const rough = formatter({ maximumSignificantDigits: 2 });

export const unknown = "–";
export const percent = formatter({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });
const signedPercent = formatter({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1, signDisplay: "exceptZero" });

export function count(n) {
  if (n === null) return unknown;
  return n < 1e6 ? whole(n) : compact(n);
}

export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export function number(x) {
  if (x === null || x === undefined) return unknown;
  const size = Math.abs(x);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return x.toExponential(1);
  if (size >= 1e6) return compact(x);
  return size >= 1000 ? whole(x) : significant(x);
}

export function perSecond(rate) {
  if (rate === null) return unknown;
  return `${rate < 10 ? rough(rate) : count(rate)}/s`;
}

export const gain = (share) => (Math.abs(share) < 100 ? signedPercent(share) : `${number(share)}×`);

export function duration(milliseconds) {
  const seconds = Math.max(milliseconds / 1000, 0);
  if (seconds < 90) return `${whole(seconds)} s`;
  if (seconds < 5400) return `${whole(seconds / 60)} min`;
  return seconds < 172800 ? `${whole(seconds / 3600)} h` : `${whole(seconds / 86400)} days`;
}

export function ago(milliseconds) {
  if (milliseconds === Infinity) return "at an unknown time";
  return milliseconds < 3000 ? "just now" : `${duration(milliseconds)} ago`;
}

export function keyName(key) {
  if (key === "") return "(no key)";
  // A browser drops spaces at the ends and shows nothing for some characters, so those are spelt out.
  const spelt = key.replace(/^ +| +$| {2,}/g, (spaces) => "␣".repeat(spaces.length));
  return spelt.replace(/(?! )[\p{Cc}\p{Z}\u200b\ufeff]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const dateFormatter = (options) => new Intl.DateTimeFormat(locale, { hourCycle: "h23", ...options }).format;
const day = dateFormatter({ month: "short", day: "numeric" });
const year = dateFormatter({ year: "numeric" });
const minute = dateFormatter({ timeStyle: "short" });
const second = dateFormatter({ timeStyle: "medium" });

/** @type {(time: number) => string} In the viewer's time zone. */
export const moment = dateFormatter({ dateStyle: "medium", timeStyle: "medium" });

/**
 * @param {number} time
 * @param {number} span The milliseconds that the axis covers.
 * @returns {string} Two lines, no finer than the axis needs.
 */
export function axisTime(time, span) {
  const hour = 3600000;
  if (span > 7 * 24 * hour) return `${day(time)}\n${year(time)}`;
  return `${day(time)}\n${span > hour ? minute(time) : second(time)}`;
}

export const baseline = (kind) => (kind === "bandit" ? "an even split" : "the plain average");
