// Shows the page that the address names, and keeps it fresh.
import { alert, instanceAlerts, partitionAlerts } from "./alerts.js";
import { Refusal, get, signIn } from "./api.js";
import { el, link, patch } from "./dom.js";
import { experimentAlerts } from "./experiment.js";
import { expertsPage } from "./experts.js";
import * as format from "./format.js";
import { keysPage } from "./keys.js";
import { learnerPage } from "./learner.js";
import { overviewPage } from "./overview.js";
import { changePlace } from "./place.js";
import { rejectionsPage } from "./rejections.js";
import { observe } from "./trend.js";

const refreshEvery = 1000;
// While Kafka hangs, a view takes two seconds and is still right.
const silentAfter = 5000;

// A page fills its root, and returns the function that brings it up to date. While nothing
// answers, the root gets "outage" events, whose detail is the age of its figures.
const pages = new Map([
  ["overview", overviewPage],
  ["keys", keysPage],
  ["learner", learnerPage],
  ["experts", expertsPage],
  ["rejections", rejectionsPage],
]);

const main = document.querySelector("main");
const alerts = document.querySelector("#alerts");
const pulse = document.querySelector("#pulse");
let page;
let wanted = false;
let wake = () => {};
let answeredAt = Date.now();
let latest = { found: [], failure: undefined };

function refresh() {
  wanted = true;
  wake();
}

function navigate() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)(.*)/);
  const name = pages.has(path) ? path : "overview";
  const parameters = Object.fromEntries(new URLSearchParams(search));
  for (const tab of document.querySelectorAll("header nav a")) {
    const covered = tab.dataset.pages.split(" ");
    tab.ariaCurrent = covered.includes(name) ? "page" : null;
    if ("keepsModel" in tab.dataset && parameters.model) tab.href = link(covered[0], { model: parameters.model });
  }
  document.title = [parameters.key, parameters.model, name, "weighvane"].filter(Boolean).join(" · ");
  const root = el("div", { class: "stack", "data-page": name, tabindex: -1, role: "region", "aria-label": document.title });
  const arrive = changePlace(root);
  main.replaceChildren(root);
  page = { root, arrive, update: pages.get(name)(root, parameters, refresh) };
  refresh();
}

function explain(error) {
  if (error.needsToken) return alert("warn", "A token is needed", "Reload the page to enter it.");
  if (error.badAddress) return alert("warn", "This address names nothing", error.message);
  if (error instanceof Refusal) return alert("bad", "The figures cannot be read", error.message, "Run `weighvane check`. This page keeps trying.");
  return alert("bad", "weighvane does not answer", `${error.message}. This page keeps trying.`);
}

// This runs on a timer of its own too, since a request to a hung service takes long to fail.
function showLiveness() {
  const age = Date.now() - answeredAt;
  const failure = latest.failure ?? (age > silentAfter && new Error(`Nothing has come for ${format.duration(age)}`));
  const stale = Boolean(failure) && (!failure.badAddress || age > silentAfter);
  patch(alerts, latest.found, failure && explain(failure));
  main.classList.toggle("stale", stale);
  pulse.className = `state ${stale ? "bad" : "good"}`;
  pulse.textContent = stale ? "Not live" : "Live";
  if (stale) page.root.dispatchEvent(new CustomEvent("outage", { detail: age }));
}

// Returns the alerts, and what went wrong if anything did.
async function poll() {
  const found = [];
  let failure;
  try {
    // The status needs neither Kafka nor the store, so it can explain why the rest fails.
    const status = await get("status");
    found.push(instanceAlerts(status));
    const askedAt = Date.now();
    const overview = await get("models");
    // An answer that was long on its way may be as old as its question.
    answeredAt = Date.now() - askedAt > silentAfter ? askedAt : Date.now();
    observe(overview);
    found.push(partitionAlerts(overview, status), experimentAlerts(overview));
    const { update, arrive } = page;
    const updatingFrom = Date.now();
    await update(overview, status);
    if (Date.now() - updatingFrom < silentAfter) answeredAt += Date.now() - updatingFrom;
    arrive();
  } catch (error) {
    failure = error;
  }
  return { found, failure };
}

addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", refresh);
navigate();
const watchdog = setInterval(() => {
  if (Date.now() - answeredAt > silentAfter && !latest.failure?.needsToken) showLiveness();
}, refreshEvery / 2);
for (;;) {
  wanted = false;
  latest = await poll();
  showLiveness();
  if (latest.failure?.needsToken) {
    patch(alerts);
    if (await signIn()) continue;
    clearInterval(watchdog);
    showLiveness();
    break;
  }
  if (wanted) continue;
  await new Promise((resolve) => {
    wake = resolve;
    if (!document.hidden) setTimeout(resolve, refreshEvery);
  });
}
