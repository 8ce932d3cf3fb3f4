// Each expert of a model, over all its keys.
import { getOfModel } from "./api.js";
import { el, link, patch } from "./dom.js";
import * as format from "./format.js";
import { gainOf, modelTabs, note, panel, state, table, tabs } from "./parts.js";
import { rewriteAddress } from "./place.js";

/**
 * @typedef {object} Expert
 * @property {string} expert
 * @property {number} rounds
 * @property {number} share
 * @property {number} mean_loss
 * @property {number} gain
 * @property {number} seen_at
 * @property {boolean} silent
 */

/** @typedef {{rounds: number, experts: Expert[], full: boolean}} Fleet */

/**
 * @param {HTMLElement} root
 * @param {{model?: string}} parameters
 * @returns {(overview: {time: number, models: {name: string, kind: string, rounds: number}[]}) => Promise<void>}
 */
export function expertsPage(root, parameters) {
  let chosen = parameters.model;
  return async (overview) => {
    const mixing = overview.models.filter((m) => m.kind !== "bandit");
    if (chosen === undefined) {
      chosen = (mixing.find((m) => m.rounds > 0) ?? mixing[0] ?? overview.models[0]).name;
      rewriteAddress(link("experts", { model: chosen }));
    }
    const fleet = await getOfModel(chosen, "experts");
    const isBandit = !mixing.some((m) => m.name === chosen);
    patch(root,
      el("h1", {}, "Experts"),
      tabs("Models", modelTabs("experts", overview, chosen)),
      panel("Over all keys and horizons", isBandit ? note("A bandit has arms, which are on the page of each of its keys.") : standings(fleet, overview.time)));
  };
}

/**
 * @param {Fleet} fleet
 * @param {number} now
 * @returns {Array<Node | false>}
 */
function standings(fleet, now) {
  if (!fleet.experts.length) return [note("No round has been learned yet.")];
  const ifAwake = (show) => (e) => (e.rounds ? show(e) : format.unknown);
  return [
    note("Weight is the expert's share of all the weight played. Its loss, and its gain over the plain average, cover the rounds in which it was awake."),
    table([
      { title: "Expert", class: "name", cell: (e) => [e.expert, e.silent && state("warn", "Silent")] },
      { title: "Weight", class: "number", cell: (e) => format.percent(e.share) },
      { title: "Gain", class: "number", cell: ifAwake((e) => gainOf(e.gain)) },
      { title: "Mean loss", class: "number wide", cell: ifAwake((e) => format.number(e.mean_loss)) },
      { title: "Rounds awake", class: "number wide", cell: (e) => `${format.count(e.rounds)} of ${format.count(fleet.rounds)}` },
      { title: "Last scored", class: "number wide", cell: (e) => (e.seen_at ? format.ago(now - e.seen_at) : format.unknown) },
    ], fleet.experts),
    fleet.full && note("This model has more experts than are counted. Each key's page lists its own."),
  ];
}
