// The panel that stands in for a learner's charts until it has some.
import { control } from "./api.js";
import { el, patch } from "./dom.js";
import * as format from "./format.js";
import { note, panel } from "./parts.js";

/**
 * @param {{model: string, key: string}} subject
 * @param {() => void} refresh
 * @returns {{element: HTMLElement, show: (learner: {watched: boolean, displaces?: string}, status: {takes_controls: boolean}, charted: boolean) => void}}
 */
export function recorder({ model, key }, refresh) {
  const element = el("div", { class: "stack", tabindex: -1, "aria-live": "polite" });
  let failure;
  element.addEventListener("click", async ({ target }) => {
    if (!target.matches("button")) return;
    failure = await control({ op: "watch", model, key }).then(() => null, (error) => error.message);
    refresh();
  });

  const show = (learner, status, charted) => {
    const focused = element.contains(document.activeElement);
    patch(element, !charted && (learner.watched ? waiting() : offer(learner, status, failure)));
    // The button goes once it has worked, and the panel once there are charts.
    if (focused && charted) element.nextElementSibling.querySelector(".chart").focus();
    else if (focused && !element.contains(document.activeElement)) element.focus();
  };
  return { element, show };
}

/** @returns {HTMLElement} */
const waiting = () => panel("Recording history", note("The charts appear with this key's next learned round."));

/**
 * @param {{displaces?: string}} learner
 * @param {{takes_controls: boolean}} status
 * @param {?string} failure
 * @returns {HTMLElement}
 */
function offer({ displaces }, status, failure) {
  const cost = displaces === undefined
    ? "may drop the charts of the key recorded longest"
    : ["drops the charts of ", el("b", {}, format.keyName(displaces))];
  return panel("No history is recorded for this key",
    note("Charts are kept for a few keys of each model. Recording this one ", cost, ", and changes nothing that is learned."),
    status.takes_controls
      ? el("button", { class: "primary" }, "Record history")
      : el("p", {}, "This service takes no controls over HTTP, because http.tokens.control is not set. Use ", el("code", {}, "weighvane control watch"), " instead."),
    failure && el("p", { class: "bad" }, failure));
}
