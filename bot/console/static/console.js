// What every page does: presses buttons, unfolds, and keeps itself up to date.
import { adopt, differs, parse, partsOf, replace, twinOf, typedIn, unfold } from "./live.js";
import { notify } from "./notice.js";

const REFRESH_MS = 5000;
const PATIENCE_MS = 20000;
const STILL_MS = 2000;
let site;
/** The part whose button was pressed last. Its reader waits for what follows, so it may move while they keep still. */
let followed = "";
let stirredAt = 0;
let lastFocus = null;
/** What the page showed when it was last up to date. */
let known = null;
/** Counts presses, so that a page that was fetched before one is not shown after it. */
let presses = 0;

/** `given` says which page this is, and fetches as the person. */
export function run(given) {
  site = given;
  adopt(document.body);
  addEventListener("click", click);
  addEventListener("submit", (event) => event.target.closest(".card") && event.preventDefault());
  for (const type of ["pointermove", "pointerdown", "keydown", "wheel"]) addEventListener(type, () => (stirredAt = Date.now()));
  addEventListener("focusin", ({ target }) => target.closest?.("[data-live]") && (lastFocus = target));
  addEventListener("hashchange", () => (known = null));
  document.addEventListener("visibilitychange", refresh);
  const again = () => setTimeout(() => refresh().finally(again), REFRESH_MS);
  again();
}

class Stale extends Error {}

async function read(path) {
  const response = await site.fetch(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  const page = parse(await response.text());
  if (!response.ok) throw new Stale(page.querySelector("#problem")?.textContent ?? `Pawl answered with ${response.status}.`);
  return page;
}

function sayStale(error) {
  const why = error instanceof Stale ? error.message : "Pawl is not answering.";
  notify(`This page is no longer up to date. ${why}`, "Reload", () => location.reload());
}

export async function refresh() {
  if (document.hidden || !partsOf(document).length) return;
  const [path, pressed] = [site.here(), presses];
  try {
    const page = await read(path);
    const decided = partsOf(document).filter((part) => part.style.minHeight && !page.getElementById(part.id));
    const sources = await Promise.all(decided.slice(-3).map((part) => read(part.dataset.source)));
    if (path !== site.here() || pressed !== presses) return;
    known ??= newsIn(document);
    for (const old of partsOf(document)) {
      const fresh = [page, ...(decided.includes(old) ? sources : [])].map((one) => one.getElementById(old.id)).find(Boolean);
      const force = old.id === followed && Date.now() - stirredAt > STILL_MS && !old.ariaBusy && !old.querySelector("form:not([hidden])");
      old.classList.toggle("behind", fresh ? differs(old, fresh) && !replace(old, fresh, { force }) : !decided.includes(old));
    }
    const behind = document.querySelector(".behind") || partsOf(page).some((part) => !document.getElementById(part.id));
    tell(behind && newsIn(page).filter((one) => !known.includes(one)));
  } catch (error) {
    sayStale(error);
  }
}

const newsIn = (page) => [...page.querySelectorAll("[data-news]")].map((one) => one.dataset.news);

/** `news` is what the page has not taken in, or false if it is up to date. */
function tell(news) {
  if (!news) known = null;
  document.title = (news ? "• " : "") + document.title.replace(/^• /, "");
  const more = news.length > 1 ? ` (and ${news.length - 1} more)` : "";
  notify(!news ? "" : news.length ? `New: ${news[0]}${more}` : "There are updates.", "Update the page", showUpdates);
}

async function showUpdates() {
  const main = document.querySelector("main");
  try {
    replace(main, (await read(site.here())).querySelector("main"), { force: true });
    const shown = document.querySelector("main");
    const part = lastFocus && document.getElementById(lastFocus.closest("[data-live]").id);
    const twin = part && twinOf(lastFocus, part);
    (twin?.checkVisibility() ? twin : (part ?? shown)).focus({ preventScroll: true });
    tell(false);
  } catch (error) {
    sayStale(error);
  }
}

function click(event) {
  const button = event.target.closest("button");
  if (button?.hasAttribute("aria-controls")) unfold(button, document, button.getAttribute("aria-expanded") !== "true");
  // The second click of a double click could land on whatever the first has put there.
  else if (button?.dataset.press && event.detail < 2) press(button);
}

/** Says it below the button, or at the end of the card if the button is gone. */
function say(part, button, text) {
  const shown = document.getElementById(part.id);
  const twin = [...shown.querySelectorAll("[data-press]")].find((one) => one.textContent === button.textContent && one.checkVisibility());
  const place = (button.isConnected ? button : twin)?.parentElement ?? shown.querySelector(".card").lastElementChild;
  shown.querySelector(".said")?.remove();
  if (text) place.after(Object.assign(document.createElement("p"), { className: "said", role: "alert", textContent: text }));
}

async function press(button) {
  const part = button.closest("[data-live]");
  const form = button.form;
  const inputs = "inputs" in button.dataset;
  if (part.ariaBusy || (inputs && !form.reportValidity())) return;
  if (!inputs && typedIn(button.parentElement.parentElement).length) {
    return say(part, button, `“${button.textContent}” would ignore what you have typed below. Use the form's own button, or close the form.`);
  }
  const { verb, data } = JSON.parse(button.dataset.press);
  const typed = inputs ? Object.fromEntries([...form.elements].filter((one) => one.name).map((one) => [one.name, one.value])) : {};
  part.ariaBusy = "true";
  presses += 1;
  let said = "Pawl did not answer, so this may or may not have been done. Reload to see.";
  try {
    const response = await site.fetch("/console/press", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ verb, data: { ...typed, ...data } }),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const { detail } = await response.json();
    said = response.ok ? "That was done, but the page could not be updated. Reload it." : detail;
    if (response.status === 401) said += " Nothing was done. Reload to sign in.";
    await showOutcome(part, response.ok, form);
    said = detail;
  } catch {
    // `said` holds what is known by now.
  } finally {
    part.ariaBusy = null;
    presses += 1;
    say(part, button, said);
  }
}

async function showOutcome(part, done, form) {
  const source = part.dataset.source;
  const fresh = (await read(source ?? site.here())).getElementById(part.id);
  if (!(done || differs(part, fresh))) return;
  // In a list, a decided one keeps its room, so that the next one's buttons do not slide up.
  if (source) part.style.minHeight = `${part.offsetHeight}px`;
  followed = done && part.localName === "section" ? part.id : "";
  replace(part, fresh, { force: true, sent: done ? form : null });
}
