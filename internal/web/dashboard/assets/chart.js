import { el, patch } from "./dom.js";
import * as format from "./format.js";
import { note } from "./parts.js";

// These read well on both the light and the dark background.
export const palette = new Map(Object.entries({
  blue: "#3b82f6", orange: "#e8830c", green: "#16a672", pink: "#d9508a", purple: "#9168e8", teal: "#14a5c2", yellow: "#b39a0b", red: "#e0523f",
}));
export const grey = "#8590a2";

const height = 250;
const themed = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(name);
const wholeSteps = Array.from({ length: 15 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

// A panel with lines over rounds. It is hidden until it has some.
export class Chart {
  #title = el("h2", {});
  #caption = el("div", {});
  #canvas = el("div", { class: "chart", tabindex: 0, role: "group" });
  #plot;
  #shape;
  /** @type {Map<number, number>} The times of the rounds that have one on record, in order. */
  times = new Map();

  constructor(name) {
    this.element = el("section", { class: "panel", "data-chart": name, hidden: "" }, this.#title, this.#caption, this.#canvas);
    new ResizeObserver(() => this.#fit()).observe(this.#canvas);
    this.#canvas.addEventListener("keydown", (event) => this.#press(event));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const plot = this.#plot;
    if (!plot || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.target.matches("th") && ["Enter", " "].includes(event.key)) {
      event.preventDefault();
      event.target.click();
      return;
    }
    const last = plot.data[0].length - 1;
    const at = plot.cursor.idx ?? last;
    const wanted = { ArrowLeft: at - 1, ArrowRight: at + 1, PageUp: at - 10, PageDown: at + 10, Home: 0, End: last }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    const round = plot.data[0][Math.min(Math.max(wanted, 0), last)];
    plot.setCursor({ left: Math.max(plot.valToPos(round, "x"), 0), top: 0 });
  }

  #fit() {
    const width = this.#canvas.clientWidth;
    if (!this.#canvas.isConnected) this.#drop();
    else if (this.#plot && width > 0 && width !== this.#plot.width) this.#plot.setSize({ width, height });
  }

  #drop() {
    this.#plot?.destroy();
    this.#plot = this.#shape = undefined;
  }

  // Each line has a label, a colour and values, and may be dashed.
  show({ title, caption, rounds, lines, shares = false }) {
    this.element.hidden = rounds.length === 0 || lines.length === 0;
    if (this.element.hidden) return this.#drop();
    patch(this.#title, title);
    patch(this.#caption, note(caption));
    this.#canvas.ariaLabel = `${title}. The arrow keys move through the rounds.`;
    const data = [rounds, ...lines.map((line) => line.values)];
    const shape = JSON.stringify([shares, lines.map((line) => [line.label, line.colour])]);
    if (shape === this.#shape) return this.#plot.setData(data);
    const focused = this.#canvas.contains(document.activeElement);
    this.#drop();
    this.#shape = shape;
    this.#plot = new uPlot(options(this.#canvas.clientWidth, lines, shares, () => this.times), data, this.#canvas);
    for (const name of [...this.#canvas.querySelectorAll(".u-series th")].slice(1)) {
      name.tabIndex = 0;
      name.role = "button";
    }
    if (focused) this.#canvas.focus({ preventScroll: true });
  }
}

/**
 * Chooses rounds for the axis. They are rounds with a time, if the chart has any.
 * @param {number[]} rounds
 * @param {Map<number, number>} times
 * @param {number} step The least distance between two.
 * @returns {number[]}
 */
function datedTicks(rounds, times, step) {
  const dated = rounds.filter((round) => times.has(round));
  const ticks = [];
  for (const round of (dated.length ? dated : rounds).toReversed()) {
    if (!ticks.length || ticks[0] - round >= step) ticks.unshift(round);
  }
  return ticks;
}

/**
 * Only some rounds have a time on record, and the last such time may be that of the present.
 * @param {number} round
 * @param {Map<number, number>} times
 * @returns {string}
 */
function roundAndTime(round, times) {
  const later = [...times.keys()].filter((dated) => dated >= round);
  if (!later.length) return format.count(round);
  const exact = later[0] === round && later.length > 1;
  return `${format.count(round)}, ${exact ? "" : "by "}${format.moment(times.get(later[0]))}`;
}

function options(width, lines, shares, times) {
  const roundLabels = (_, ticks) => {
    const span = times().get(ticks.at(-1)) - times().get(ticks[0]);
    return ticks.map((round) => (times().has(round) ? `${format.count(round)}\n${format.axisTime(times().get(round), span)}` : format.count(round)));
  };
  const axis = { stroke: themed("--muted"), font: "12px system-ui, sans-serif", grid: { stroke: themed("--line"), width: 1 }, ticks: { show: false } };
  const tick = shares ? (share) => `${format.number(100 * share)}%` : format.number;
  // Away from the cursor, the legend shows the latest values.
  const legend = (text) => (plot, value, series, index) => {
    const shown = index === null ? plot.data[series]?.at(-1) : value;
    return shown === null || shown === undefined ? format.unknown : text(shown);
  };
  return {
    width, height,
    padding: [8, 30, 0, 0],
    cursor: { y: false, drag: { x: false, setScale: false } },
    legend: { markers: { width: 0, fill: (_, series) => lines[series - 1].colour } },
    scales: { x: { time: false }, y: shares ? { range: (_, low, high) => [Math.min(low, 0), Math.max(1.05 * high, 0.1)] } : {} },
    axes: [
      {
        ...axis, size: 58, space: 70, incrs: wholeSteps, grid: { show: false }, lineGap: 1.2, values: roundLabels,
        splits: (plot, _axis, _low, _high, step) => datedTicks(plot.data[0], times(), step),
      },
      { ...axis, size: (_, labels) => 14 + 7 * Math.max(3, ...(labels ?? []).map((label) => label.length)), values: (_, ticks) => ticks.map(tick) },
    ],
    series: [
      { label: "Round", value: legend((round) => roundAndTime(round, times())) },
      ...lines.map(({ label, colour, dashed }) => ({
        label, stroke: colour, width: 1.75, dash: dashed ? [6, 5] : undefined,
        points: { show: (plot) => plot.data[0].length < 3, fill: colour },
        value: legend(shares ? format.percent : format.number),
      })),
    ],
  };
}
