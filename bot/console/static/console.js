// What every page does: presses buttons, unfolds, and keeps itself up to date.
import { adopt, differs, parse, partsOf, replace, unfold } from "./live.js";
import { notify } from "./notice.js";

const REFRESH_MS = 5000;
const PATIENCE_MS = 20000;
let site;
/** Counts presses, so that a page that was fetched before one is not shown after it. */
let presses = 0;

/** `given` says which page this is, and fetches as the person. */
export function run(given) {
  site = given;
  adopt(document.body);
  addEventListener("click", click);
  addEventListener("submit", (event) => event.target.closest(".card") && event.preventDefault());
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
    let behind = partsOf(page).some((part) => !document.getElementById(part.id));
    for (const old of partsOf(document)) {
      const fresh = [page, ...sources].map((one) => (one === page || decided.includes(old)) && one.getElementById(old.id)).find(Boolean);
      if (fresh ? differs(old, fresh) && !replace(old, fresh) : !decided.includes(old)) behind = true;
    }
    notify(behind ? "There are updates." : "", "Show them", showUpdates);
  } catch (error) {
    sayStale(error);
  }
}

async function showUpdates() {
  const main = document.querySelector("main");
  try {
    replace(main, (await read(site.here())).querySelector("main"), { force: true });
    document.querySelector("main").focus({ preventScroll: true });
    notify("");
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

function say(after, text) {
  after.after(Object.assign(document.createElement("p"), { className: "said", role: "alert", textContent: text }));
}

async function press(button) {
  const part = button.closest("[data-live]");
  const form = button.form;
  const inputs = "inputs" in button.dataset;
  if (part.ariaBusy === "true" || (inputs && !form.reportValidity())) return;
  const { verb, data } = JSON.parse(button.dataset.press);
  const typed = inputs ? Object.fromEntries([...form.elements].filter((one) => one.name).map((one) => [one.name, one.value])) : {};
  part.querySelector(".said")?.remove();
  part.ariaBusy = "true";
  presses += 1;
  let answer;
  try {
    const response = await site.fetch("/console/press", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ verb, data: { ...typed, ...data } }),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    answer = await response.json();
    if (!response.ok) return say(button.parentElement, answer.detail + (response.status === 401 ? " Nothing was done. Reload to sign in." : ""));
    const source = part.dataset.source;
    const fresh = (await read(source ?? site.here())).getElementById(part.id);
    // In a list, a decided one keeps its room, so that the next one's buttons stay where they are.
    if (source) part.style.minHeight = `${part.offsetHeight}px`;
    replace(part, fresh, { force: true, sent: form });
    if (answer.detail) say(document.getElementById(part.id).querySelector(".card").lastElementChild, answer.detail);
  } catch {
    say(button.parentElement, answer ? "That was done, but the page could not be updated. Reload it." : "Pawl did not answer, so this may or may not have been done. Reload to see.");
  } finally {
    part.ariaBusy = null;
    presses += 1;
  }
}
