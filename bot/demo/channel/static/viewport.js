// Keeps the feed still under its reader. Buttons here execute actions, so none may slide under a pointer.

const CONTROLS = ":is(button, a, input, textarea, select)[data-key]";
const TYPED_IN = "input, textarea, select";
/** A finger has left the screen before its tap has any effect, and may be about to tap again. */
const FINGER_LINGERS_MS = 1500;
const CLEARANCE_PX = 8;

export const scroller = document.querySelector("#scroller");
const feed = document.querySelector("#feed");
let pointer = null;
/** Space kept above a row of buttons, by the key of the button that would have come under the pointer. */
const gaps = new Map();

for (const type of ["pointermove", "pointerdown"]) {
  scroller.addEventListener(type, ({ clientX: x, clientY: y }) => (pointer = { x, y }));
}
scroller.addEventListener("pointerleave", ({ pointerType }) => {
  const last = pointer;
  if (pointerType === "mouse") pointer = null;
  else setTimeout(() => pointer === last && (pointer = null), FINGER_LINGERS_MS);
});

export function pointerIsInFeed() {
  return pointer !== null;
}

export function inView(element) {
  const [box, frame] = [element.getBoundingClientRect(), scroller.getBoundingClientRect()];
  return box.height > 0 && box.top < frame.bottom && box.bottom > frame.top;
}

export function withKey(key) {
  return feed.querySelector(`[data-key="${CSS.escape(key)}"]`);
}

/** Runs `change` to the feed. What is being read stays where it is, and what had the focus keeps it. */
export function holdingStill(change) {
  const [marks, restoreFocus] = [landmarks(), noteFocus()];
  shieldingPointer(() => {
    const top = scroller.scrollTop;
    scrollTo(top);
    change();
    for (const key of gaps.keys()) applyGap(key);
    for (const mark of marks) {
      const element = mark.find();
      if (!element?.offsetParent) continue;
      scrollTo(scroller.scrollTop + topOf(element) - mark.top);
      break;
    }
  });
  restoreFocus();
}

/** Scrolls to a message, which only its reader may ask for. */
export function jumpTo(message) {
  shieldingPointer(() => {
    feed.style.minHeight = "";
    if (message.matches(".reply")) message.scrollIntoView({ block: "nearest" });
    else message.parentElement.scrollIntoView({ block: "start" });
  });
}

/** Runs `change`, which draws another conversation, and starts it at `top`. */
export function turningTo(top, change) {
  gaps.clear();
  feed.style.minHeight = "";
  change();
  scroller.scrollTop = top;
}

/** The feed is kept long enough for this place, or a card that shrinks at its end would pull it down. */
function scrollTo(top) {
  feed.style.minHeight = top > 0 ? `${top + scroller.clientHeight}px` : "";
  if (top !== scroller.scrollTop) scroller.scrollTop = top;
}

function topOf(element) {
  return element.getBoundingClientRect().top;
}

function underPointer(selector) {
  return pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest(selector);
}

/** What the reader may be looking at, likeliest first. Each can be found again after a change. */
function landmarks() {
  const focused = feed.contains(document.activeElement) && document.activeElement;
  const messages = [underPointer("[data-message]"), ...feed.querySelectorAll("[data-message]")];
  const shown = messages.filter((message) => message && inView(message));
  const elements = [
    focused && focused.matches(TYPED_IN) && focused,
    underPointer(CONTROLS),
    !pointer && focused && focused.matches(CONTROLS) && focused,
    ...shown.flatMap((message) => [...message.querySelectorAll(`header, p, dd, ${CONTROLS}`)].filter(staysInFlow)),
    ...shown,
  ];
  return elements.filter((each) => each && inView(each)).map((each) => ({ top: topOf(each), find: finder(each) }));
}

function staysInFlow(element) {
  return !element.closest(".answer");
}

/** Text has no key, so it is known by its words, if its message has them only once. */
function finder(element) {
  const { dataset: { key }, localName, textContent } = element;
  if (key) return () => withKey(key);
  const message = element.closest("[data-message]");
  return () => {
    const same = [...message.querySelectorAll(localName)].filter((each) => localName === "header" || each.textContent === textContent);
    return same.length === 1 ? same[0] : null;
  };
}

/** If the focused control goes, its message takes the focus. Another button never does. */
function noteFocus() {
  const before = document.activeElement;
  if (!feed.contains(before)) return () => {};
  const { selectionStart, selectionEnd, dataset: { key } } = before;
  const message = before.closest("[data-message]");
  return () => {
    const after = [key ? withKey(key) : before, message].find((each) => each?.offsetParent) ?? scroller;
    if (after === document.activeElement) return;
    after.focus({ preventScroll: true });
    if (selectionStart != null) after.setSelectionRange?.(selectionStart, selectionEnd);
  };
}

/** Runs `change`. If that brings a button that acts under the pointer, its row is set below the pointer. */
function shieldingPointer(change) {
  const before = underPointer("[data-sends]")?.dataset.key;
  change();
  const intruder = underPointer("[data-sends]");
  if (!intruder || intruder.dataset.key === before) return;
  const row = intruder.parentElement;
  const already = parseFloat(row.style.marginTop) || 0;
  for (const button of row.children) gaps.delete(button.dataset.key);
  gaps.set(intruder.dataset.key, already + pointer.y - topOf(row) + CLEARANCE_PX);
  applyGap(intruder.dataset.key);
}

function applyGap(key) {
  const row = withKey(key)?.parentElement;
  if (row) row.style.marginTop = `${gaps.get(key)}px`;
}
