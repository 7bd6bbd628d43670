// Puts newer parts of a page in place of older ones, without moving what the reader sees or losing what they typed.

const CONTROLS = "a, button, summary, input, select, textarea";
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const DAY = { day: "numeric", month: "short" };
const FORMATS = { second: { ...CLOCK, second: "2-digit" }, minute: CLOCK, both: CLOCK, hour: { ...DAY, ...CLOCK } };
const asServed = new WeakMap();

export const parse = (html) => new DOMParser().parseFromString(html, "text/html");
export const partsOf = (root) => [...root.querySelectorAll("[data-live]")];

/** Notes what the server sent, and shows its times in the reader's zone. */
export function adopt(root) {
  for (const part of [root, ...partsOf(root)]) asServed.set(part, part.innerHTML);
  for (const one of root.querySelectorAll("[data-time]")) {
    const at = new Date(one.dataset.time);
    const year = at.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    // Findings give their times in UTC, so a chart's marks keep that too.
    const served = one.dataset.unit === "both" && at.getTimezoneOffset() ? ` (${one.textContent})` : "";
    one.textContent = at.toLocaleString(undefined, FORMATS[one.dataset.unit] ?? { ...FORMATS.hour, year }) + served;
    if (one.localName === "time") one.title = at.toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" });
  }
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (zone !== "UTC") root.querySelector("#zone")?.replaceChildren(`Times are in ${zone}, unless they say UTC.`);
}

export const differs = (old, fresh) => asServed.get(old) !== fresh.innerHTML;

export function unfold(button, root, open) {
  button.setAttribute("aria-expanded", open);
  root.querySelector(`#${CSS.escape(button.getAttribute("aria-controls"))}`).hidden = !open;
}

const meaningOf = (control) => control.dataset.press ?? control.getAttribute("href") ?? control.getAttribute("aria-controls") ?? control.name ?? control.parentElement.id;
export const twinOf = (control, root) => [...root.querySelectorAll(control.localName)].find((one) => meaningOf(one) === meaningOf(control));
export const typedIn = (part) => [...part.querySelectorAll("input, textarea, select")].filter(
  (field) => field.checkVisibility() && (field.options ? !field.selectedOptions[0].defaultSelected : field.value !== field.defaultValue));

/** What is in view: where each piece is, and what each control would do. */
function view() {
  return [...document.querySelectorAll(`main :is(${CONTROLS}, h1, h2, h3, p, tr, li, dd)`)].flatMap((one) => {
    const { top, left, bottom } = one.getBoundingClientRect();
    if (!one.checkVisibility() || bottom < 0 || top > innerHeight) return [];
    return [[one.localName, Math.round(top), ...(one.matches(CONTROLS) ? [Math.round(left / 24), meaningOf(one)] : [])].join()];
  });
}

/** Whether a button that the reader may have come past would now do something else. */
function changesTerms(old, fresh) {
  const [before, after] = [old, fresh].map((part) => [...part.querySelectorAll("[data-press]")].map((one) => one.dataset.press));
  const verbs = new Set(before.map((one) => JSON.parse(one).verb));
  return old.getBoundingClientRect().top < innerHeight && after.some((one) => !before.includes(one) && verbs.has(JSON.parse(one).verb));
}

/** A copy of `fresh`, unfolded and filled in as `old` is, apart from the form that has just been sent. */
function dressed(old, fresh, sent) {
  const part = document.importNode(fresh, true);
  adopt(part);
  for (const open of old.querySelectorAll("details[open]")) part.querySelector(`#${CSS.escape(open.id)}`)?.setAttribute("open", "");
  for (const button of old.querySelectorAll('[aria-expanded="true"]')) {
    const twin = twinOf(button, part);
    if (twin && meaningOf(button) !== sent?.id) unfold(twin, part, true);
  }
  for (const field of typedIn(old).filter((one) => one.form !== sent)) Object.assign(twinOf(field, part) ?? {}, { value: field.value });
  part.style.minHeight = old.style.minHeight;
  Object.assign(part.dataset, old.dataset);
  return part;
}

/** Without `force`, gives up and returns false if the reader would notice anything but new words. */
export function replace(old, fresh, { force = false, sent = null } = {}) {
  const selection = getSelection();
  if (!force && (old.ariaBusy || typedIn(old).length || changesTerms(old, fresh) || (!selection.isCollapsed && selection.containsNode(old, true)))) return false;
  const focused = old.contains(document.activeElement) && document.activeElement;
  const [before, scrolled, { bottom }] = [view(), scrollY, old.getBoundingClientRect()];
  const part = dressed(old, fresh, sent);
  old.after(part);
  old.hidden = true;
  if (bottom <= 0) scrollBy(0, part.getBoundingClientRect().bottom - bottom);
  const after = new Set(view());
  const stays = force || before.every((one) => after.has(one));
  (stays ? old : part).remove();
  if (stays) {
    const scrollers = part.querySelectorAll(".scroll");
    old.querySelectorAll(".scroll").forEach((one, place) => scrollers[place]?.scrollTo(Number(one.dataset.left ?? 0), 0));
    const twin = focused && twinOf(focused, part);
    if (focused) (twin?.checkVisibility() ? twin : part).focus({ preventScroll: true });
  } else {
    old.hidden = false;
    scrollTo(scrollX, scrolled);
    if (focused) focused.focus({ preventScroll: true });
  }
  return stays;
}

addEventListener("scroll", ({ target }) => target.dataset && (target.dataset.left = target.scrollLeft), true);
