import { el, patch } from "./dom.js";
import * as format from "./format.js";
import { note } from "./parts.js";

// These read well on both the light and the dark background.
export const palette = new Map(Object.entries({
  blue: "#3b82f6", orange: "#e8830c", green: "#16a672", pink: "#d9508a", purple: "#9168e8", teal: "#14a5c2", yellow: "#b39a0b", red: "#e0523f",
}));
export const grey = "#8590a2";

const height = 220;
const themed = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(name);
const wholeSteps = Array.from({ length: 15 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

// A panel with lines over rounds. It is hidden until it has some.
export class Chart {
  #title = el("h2", {});
  #caption = el("div", {});
  #canvas = el("div", { class: "chart" });
  #plot;
  #shape;

  constructor(name) {
    this.element = el("section", { class: "panel", "data-chart": name, hidden: "" }, this.#title, this.#caption, this.#canvas);
    new ResizeObserver(() => this.#fit()).observe(this.#canvas);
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
    const data = [rounds, ...lines.map((line) => line.values)];
    const shape = JSON.stringify([shares, lines.map((line) => [line.label, line.colour])]);
    if (shape === this.#shape) return this.#plot.setData(data);
    this.#drop();
    this.#shape = shape;
    this.#plot = new uPlot(options(this.#canvas.clientWidth, lines, shares), data, this.#canvas);
  }
}

function options(width, lines, shares) {
  const axis = { stroke: themed("--muted"), font: "12px system-ui, sans-serif", grid: { stroke: themed("--line"), width: 1 }, ticks: { show: false } };
  const tick = shares ? (share) => `${format.number(100 * share)}%` : format.number;
  // Away from the cursor, the legend shows the latest values.
  const legend = (text) => (plot, value, series, index) => {
    const shown = index === null ? plot.data[series]?.at(-1) : value;
    return shown === null || shown === undefined ? format.unknown : text(shown);
  };
  return {
    width, height,
    padding: [8, 16, 0, 0],
    cursor: { y: false, drag: { x: false, setScale: false } },
    legend: { markers: { width: 0, fill: (_, series) => lines[series - 1].colour } },
    scales: { x: { time: false }, y: shares ? { range: (_, low, high) => [Math.min(low, 0), Math.max(1.05 * high, 0.1)] } : {} },
    axes: [
      { ...axis, size: 28, space: 70, incrs: wholeSteps, grid: { show: false }, values: (_, ticks) => ticks.map(format.count) },
      { ...axis, size: (_, labels) => 14 + 7 * Math.max(3, ...(labels ?? []).map((label) => label.length)), values: (_, ticks) => ticks.map(tick) },
    ],
    series: [
      { label: "Round", value: legend(format.count) },
      ...lines.map(({ label, colour, dashed }) => ({
        label, stroke: colour, width: 1.75, dash: dashed ? [6, 5] : undefined,
        points: { show: (plot) => plot.data[0].length < 3, fill: colour },
        value: legend(shares ? format.percent : format.number),
      })),
    ],
  };
}
