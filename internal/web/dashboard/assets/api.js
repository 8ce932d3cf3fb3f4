import { query } from "./dom.js";

// The read token lasts as long as the tab. The control token is never kept.
const tokenName = "weighvane-token";

export class Refusal extends Error {
  constructor(status, { reason, detail }) {
    super(detail ?? `the server answered ${status}`);
    this.needsToken = reason === "unauthorized" || reason === "forbidden";
    this.badAddress = status === 400 || status === 404;
  }
}

// Paths are relative, so that the page also works under a proxy's prefix.
async function call(path, options, token = sessionStorage.getItem(tokenName)) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(20000) });
  if (response.ok) return response.json();
  throw new Refusal(response.status, await response.json().catch(() => ({})));
}

export const get = (path, parameters = {}) => call(`v1/${path}${query(parameters)}`, {});

export const getOfModel = (model, view, parameters) => get(`models/${encodeURIComponent(model)}/${view}`, parameters);

export const hasToken = () => sessionStorage.getItem(tokenName) !== null;

// Resolves to null if the viewer cancels.
function askToken(question) {
  const dialog = document.querySelector("dialog");
  const input = dialog.querySelector("input");
  dialog.querySelector("label").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      resolve(dialog.returnValue === "given" ? input.value.trim() : null);
      input.value = "";
    };
  });
}

export async function signIn() {
  const token = await askToken(`${hasToken() ? "That token cannot read. " : ""}Enter the token in http.tokens.read.`);
  if (token !== null) sessionStorage.setItem(tokenName, token);
  return token !== null;
}

// Reports whether the control was sent.
export async function control(event) {
  const options = { method: "POST", body: JSON.stringify({ type: "control", ...event }) };
  for (let token; token !== null; ) {
    try {
      await call("v1/events", options, token);
      return true;
    } catch (error) {
      if (!error.needsToken) throw error;
      token = await askToken(`${token ? "That token cannot send controls. " : ""}Enter the token in http.tokens.control.`);
    }
  }
  return false;
}
