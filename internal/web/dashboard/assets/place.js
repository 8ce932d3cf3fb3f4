// A page is empty until its figures come, so the browser cannot keep the viewer's place by itself.

history.scrollRestoration = "manual";

/** @type {Map<number, {top: number, href: ?string}>} Where each entry of the history was left. */
const places = new Map();
/** @type {number | undefined} */
let entry;

/**
 * Notes the place on the page that is being left.
 * @param {HTMLElement} root The page that replaces it.
 * @returns {() => void} What to call whenever that page has been filled. Only its first call acts.
 */
export function changePlace(root) {
  const used = document.activeElement;
  let arrived = entry === undefined;
  if (!arrived) places.set(entry, { top: scrollY, href: used.getAttribute("href") });
  entry = history.state ?? Math.random();
  history.replaceState(entry, "");
  const known = places.get(entry);
  const href = known?.href ?? location.hash;

  return () => {
    if (arrived || !root.isConnected) return;
    arrived = true;
    const links = [...root.querySelectorAll("a")];
    const paging = !known && used.rel && (links.find((a) => a.rel === used.rel) ?? links.find((a) => a.rel));
    scrollTo(0, known?.top ?? 0);
    // The focus has been lost only if it was on the page that has gone.
    if (document.activeElement !== document.body) return;
    (paging || links.find((a) => a.getAttribute("href") === href) || root).focus({ preventScroll: !paging });
  };
}

/**
 * Changes the address without leaving the page.
 * @param {string} address
 */
export const rewriteAddress = (address) => history.replaceState(history.state, "", address);
