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

export const ago = (milliseconds) => (milliseconds < 3000 ? "just now" : `${duration(milliseconds)} ago`);

export const keyName = (key) => (key === "" ? "(no key)" : key);

export const baseline = (kind) => (kind === "bandit" ? "an even split" : "the plain average");
