// Shows the page that the address names, and keeps it fresh.
import { alert, instanceAlerts, partitionAlerts } from "./alerts.js";
import { Refusal, get, signIn } from "./api.js";
import { el, patch } from "./dom.js";
import { keysPage } from "./keys.js";
import { learnerPage } from "./learner.js";
import { overviewPage } from "./overview.js";
import { rejectionsPage } from "./rejections.js";
import { observe } from "./trend.js";

const refreshEvery = 1000;

// A page fills its root, and returns the function that brings it up to date.
const pages = new Map([["overview", overviewPage], ["keys", keysPage], ["learner", learnerPage], ["rejections", rejectionsPage]]);

const main = document.querySelector("main");
const alerts = document.querySelector("#alerts");
const pulse = document.querySelector("#pulse");
let update;
let wanted = false;
let wake = () => {};

function refresh() {
  wanted = true;
  wake();
}

function navigate() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)(.*)/);
  const name = pages.has(path) ? path : "overview";
  const parameters = Object.fromEntries(new URLSearchParams(search));
  for (const tab of document.querySelectorAll("header nav a")) {
    tab.ariaCurrent = tab.dataset.pages.includes(name) ? "page" : null;
  }
  document.title = [parameters.key, parameters.model, name, "weighvane"].filter(Boolean).join(" · ");
  const root = el("div", { class: "stack", "data-page": name });
  main.replaceChildren(root);
  update = pages.get(name)(root, parameters, refresh);
  refresh();
}

function explain(error) {
  if (error.needsToken) return alert("warn", "A token is needed", "Reload the page to enter it.");
  if (error.missing) return alert("warn", "Not found", error.message);
  if (error instanceof Refusal) return alert("bad", "The figures cannot be read", error.message, "Run `weighvane check`. This page keeps trying.");
  return alert("bad", "weighvane does not answer", `${error.message}. This page keeps trying.`);
}

// Returns what went wrong, if anything did.
async function poll() {
  const found = [];
  let failure;
  try {
    // The status needs neither Kafka nor the store, so it can explain why the rest fails.
    const status = await get("status");
    found.push(instanceAlerts(status));
    const overview = await get("models");
    observe(overview);
    found.push(partitionAlerts(overview, status));
    await update(overview, status);
  } catch (error) {
    failure = error;
  }
  const stale = Boolean(failure) && !failure.missing;
  patch(alerts, found, failure && explain(failure));
  main.classList.toggle("stale", stale);
  pulse.className = `state ${stale ? "bad" : "good"}`;
  pulse.textContent = stale ? "Not live" : "Live";
  return failure;
}

addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", refresh);
navigate();
for (;;) {
  wanted = false;
  const failure = await poll();
  if (failure?.needsToken) {
    patch(alerts);
    if (await signIn()) continue;
    patch(alerts, explain(failure));
    break;
  }
  if (wanted) continue;
  await new Promise((resolve) => {
    wake = resolve;
    if (!document.hidden) setTimeout(resolve, refreshEvery);
  });
}
