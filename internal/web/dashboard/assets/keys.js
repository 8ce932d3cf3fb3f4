import { getOfModel } from "./api.js";
import { el, link, patch } from "./dom.js";
import * as format from "./format.js";
import { firstEvent, gainOf, modelTabs, note, switches, table, tabs } from "./parts.js";
import { rewriteAddress } from "./place.js";

const pageSize = 25;

export function keysPage(root, parameters, refresh) {
  // The cursors of the pages that lead to this one.
  let cursors = parameters.pages?.split(".") ?? [];
  let chosen = parameters.model;
  let shown;

  const head = el("div", {});
  const search = el("input", {
    type: "search", value: parameters.prefix, placeholder: "Find keys that start with…", "aria-label": "Find keys",
    autocapitalize: "off", spellcheck: "false",
  });
  const results = el("div", {});
  root.append(head, el("section", { class: "panel" }, search, results));

  const here = (pages) => link("keys", { model: chosen, prefix: search.value, pages: pages.join(".") });
  search.addEventListener("input", () => {
    cursors = [];
    rewriteAddress(here(cursors));
    refresh();
  });

  return async (overview) => {
    if (chosen === undefined) {
      chosen = (overview.models.find((m) => m.keys > 0) ?? overview.models[0]).name;
      rewriteAddress(here(cursors));
    }
    patch(head, el("h1", {}, "Keys"), tabs("Models", modelTabs("keys", overview, chosen)));
    const wanted = here(cursors);
    const page = await getOfModel(chosen, "keys", { prefix: search.value, after: cursors.at(-1), limit: pageSize });
    // Rows must not change places under someone who is about to open one.
    const aiming = shown === wanted && results.querySelector("tbody a:is(:hover, :focus-visible)");
    if (aiming || wanted !== here(cursors)) return;
    shown = wanted;

    const model = overview.models.find((m) => m.name === chosen);
    if (!page.keys.length && !page.next && !cursors.length) {
      patch(results, search.value ? note("No key starts with that. Letter case matters.") : [note("This model has no keys yet. Send it an event:"), firstEvent(model)]);
      return;
    }
    patch(results,
      table(columns(model), page.keys),
      el("div", { class: "row pager" },
        note(`${format.counted(model.keys, "key")} in all. Those that gain least over ${format.baseline(model.kind)} come first, in bands; new keys come last.`),
        cursors.length > 0 && el("a", { class: "button", rel: "prev", href: here(cursors.slice(0, -1)) }, "Previous"),
        page.next && el("a", { class: "button", rel: "next", href: here([...cursors, page.next]) }, "Next")));
  };
}

function columns(model) {
  const bandit = model.kind === "bandit";
  return [
    { title: "Key", class: "name", cell: (k) => [el("a", { href: link("learner", { model: model.name, key: k.key }) }, format.keyName(k.key)), switches(k)] },
    { title: "Gain", class: "number", cell: (k) => (k.ranked ? gainOf(k.gain, !bandit) : el("span", { class: "note" }, k.rounds ? `new, ${format.gain(k.gain)}` : "new")) },
    { title: bandit ? "Mean reward" : "Mean loss", class: "number wide", cell: (k) => format.number(k.rounds ? k.mean_loss : null) },
    { title: "Rounds", class: "number", cell: (k) => format.count(k.rounds) },
    { title: "Open", class: "number wide", cell: (k) => format.count(k.open) },
    { title: bandit ? "Leading arm" : "Leading expert", class: "name wide", cell: (k) => k.leader },
  ];
}
