// Adds look-ups to a page that is whole without them: any round's values, and a search among the keys.

/**
 * What the page holds about a key's rounds, beside their table.
 * @typedef {object} Readout
 * @property {number[]} at Where each round is drawn, as a percentage of the width.
 * @property {(number | null)[][]} legends The values of each legend entry, by round.
 * @property {(number | null)[][]} forecasts Each round's forecasts, by expert. A sleeper's is null.
 * @property {number[][]} weights Each round's weights, by expert.
 */

const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 12 });

/** @type {string[]} */
const experts = JSON.parse(one(document, "#expert-names").textContent);

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {T} The first match, which the page is known to have.
 */
function one(parent, selector) {
  return /** @type {T} */ (parent.querySelector(selector));
}

/**
 * @param {string} tag
 * @param {...(Node | string)} children Strings become text, never markup.
 * @returns {HTMLElement}
 */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * @param {number} value
 * @returns {string}
 */
function format(value) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  return size < 1e-4 || size >= 1e12 ? value.toExponential() : plain.format(value);
}

/**
 * @param {number[]} sorted
 * @param {number} value
 * @returns {number} The index of the closest.
 */
function nearest(sorted, value) {
  const after = sorted.findIndex((other) => other >= value);
  if (after < 0) return sorted.length - 1;
  return after > 0 && value - sorted[after - 1] < sorted[after] - value ? after - 1 : after;
}

/** Shows one round of a key: in a bar above its charts, in their legends, and in a table of the experts. */
class RoundView {
  /** @param {HTMLElement} key */
  constructor(key) {
    /** @type {Readout} */
    this.readout = JSON.parse(one(key, "script").textContent);
    /** @type {HTMLTableElement} */
    const table = one(key, ".rounds table");
    const [header, ...rows] = [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent.trim()));
    this.header = header;
    this.rows = rows;

    /** @type {HTMLTemplateElement} */
    const template = one(document, "#picker");
    this.bar = document.importNode(one(template.content, ".picker"), true);
    one(key, "figure.lead, .spells").before(this.bar);
    this.round = one(key, ".round");
    this.round.hidden = false;
    this.legends = [...key.querySelectorAll(".legend li")].map((entry) => entry.appendChild(element("b")));
    this.plots = /** @type {HTMLElement[]} */ ([...key.querySelectorAll(".timed")]);
    this.cursors = this.plots.map((plot) => plot.appendChild(element("div")));
    for (const cursor of this.cursors) cursor.className = "cursor";
  }

  /**
   * @param {number} index
   * @param {string} [remark] Goes before the values.
   */
  show(index, remark = "") {
    const values = this.rows[index].map((cell, column) =>
      element("span", `${this.header[column]} `, element("b", cell)),
    );
    one(this.bar, ".values").replaceChildren(...(remark ? [element("span", remark)] : []), ...values);
    for (const cursor of this.cursors) cursor.style.left = `${this.readout.at[index]}%`;
    for (const [entry, figure] of this.legends.entries()) {
      const value = this.readout.legends[entry][index];
      figure.textContent = value === null ? "none" : format(value);
    }
    this.showExperts(index);
  }

  /** @param {number} index */
  showExperts(index) {
    const forecasts = this.readout.forecasts[index];
    const weights = this.readout.weights[index];
    const rows = [...experts.keys()]
      .sort((a, b) => weights[b] - weights[a])
      .map((place) => {
        const forecast = forecasts[place];
        const cells = [experts[place], weights[place].toFixed(4)];
        if (forecast !== undefined) cells.splice(1, 0, forecast === null ? "asleep" : format(forecast));
        return element("tr", ...cells.map((cell) => element("td", cell)));
      });
    const horizon = this.header[1] === "Horizon" ? `, horizon ${this.rows[index][1]}` : "";
    one(this.round, "h4").textContent = `The experts at ${this.rows[index][0]}${horizon}`;
    one(this.round, "tbody").replaceChildren(...rows);
  }
}

/**
 * Finds the round that a reader means by a time, typed whole or in part.
 * @param {string[]} times
 * @param {string} typed
 * @returns {{index: number, remark: string}} The index is -1 if no round is near.
 */
function findTime(times, typed) {
  for (const matches of [
    (/** @type {string} */ time) => time === typed,
    (/** @type {string} */ time) => time.startsWith(typed),
    (/** @type {string} */ time) => time.includes(typed),
  ]) {
    const index = times.findIndex(matches);
    if (index >= 0) return { index, remark: "" };
  }
  const order = new Intl.Collator("en", { numeric: true }).compare;
  const sorted = times.every((time, i) => i === 0 || order(times[i - 1], time) <= 0);
  const index = sorted ? times.findIndex((time) => order(time, typed) > 0) : -1;
  return { index, remark: `This page has no round at ${typed}.${index < 0 ? "" : " The next is:"}` };
}

/**
 * Lets a reader choose a round by typing, stepping, sliding or pointing.
 * @param {RoundView} view
 */
function addControls(view) {
  const last = view.rows.length - 1;
  const times = view.rows.map((row) => row[0]);
  /** @type {HTMLInputElement} */
  const time = one(view.bar, ".time");
  /** @type {HTMLInputElement} */
  const slider = one(view.bar, ".slider");
  slider.max = String(last);
  slider.valueAsNumber = last;
  time.value = times[last];
  view.show(last);

  /**
   * @param {number} index
   * @param {string} [remark]
   */
  const choose = (index, remark) => {
    slider.valueAsNumber = index; // which keeps it within the rounds
    if (document.activeElement !== time) time.value = times[slider.valueAsNumber];
    view.show(slider.valueAsNumber, remark);
    for (const part of [view.bar, view.round]) part.classList.add("chosen");
  };
  slider.addEventListener("input", () => choose(slider.valueAsNumber));
  one(view.bar, ".earlier").addEventListener("click", () => choose(slider.valueAsNumber - 1));
  one(view.bar, ".later").addEventListener("click", () => choose(slider.valueAsNumber + 1));
  time.addEventListener("input", () => {
    const { index, remark } = findTime(times, time.value.trim());
    choose(index < 0 ? slider.valueAsNumber : index, remark);
  });

  for (const plot of view.plots) {
    /** @param {PointerEvent} event */
    const under = (event) => {
      const box = plot.getBoundingClientRect();
      return nearest(view.readout.at, (100 * (event.clientX - box.left)) / box.width);
    };
    plot.addEventListener("pointermove", (event) => view.show(under(event)));
    plot.addEventListener("pointerup", (event) => {
      time.blur();
      choose(under(event));
    });
    plot.addEventListener("pointerleave", () => view.show(slider.valueAsNumber));
  }
}

/** Prepares the key that is shown, so that a page of hundreds opens quickly. */
function prepareKey() {
  const key = one(document, ".key:target") ?? one(document, ".key");
  if (!key.querySelector(".picker")) addControls(new RoundView(key));
}

/** @param {HTMLElement} section The one with the table of keys. */
function addKeySearch(section) {
  const rows = [...section.querySelectorAll("tbody tr")].map((row) => /** @type {HTMLTableRowElement} */ (row));
  /** @type {HTMLInputElement} */
  const search = one(section, "#find-key");
  one(section, ".scripted").hidden = false;
  search.addEventListener("input", () => {
    const typed = search.value.trim().toLowerCase();
    for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(typed);
    const found = rows.filter((row) => !row.hidden).length;
    one(section, "#keys-found").textContent = typed ? `${format(found)} of ${format(rows.length)} listed` : "";
  });
}

const keys = document.getElementById("keys");
if (keys) addKeySearch(keys);
prepareKey();
// A key named in the address may become the target only once the page has loaded.
addEventListener("load", prepareKey);
addEventListener("hashchange", prepareKey);
