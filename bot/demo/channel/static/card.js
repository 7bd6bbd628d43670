// Draws the Adaptive Card elements that Pawl uses.
//
// `scope` carries what drawing needs: `view` (what this person typed and unfolded, which outlives
// edits), `key` (names the card or folded card), `inputs` (of this card and those around it),
// `entities`, `isShown`, `redraw`, `press` and `goTo`.
import { drawActions, drawSelectable } from "./actions.js";
import { lineChart } from "./chart.js";
import { h } from "./dom.js";
import { choiceSet, textInput } from "./inputs.js";
import { unescaped, withDates, withMentions } from "./text.js";

export function newView() {
  return { values: new Map(), visible: new Map(), open: new Set(), invalid: new Set(), busy: false };
}

export function drawCard(card, { key, view, redraw, press, goTo }) {
  const entities = card.msteams?.entities;
  const hidden = new Set(hiddenIds(card));
  const isShown = (id) => view.visible.get(id) ?? !hidden.has(id);
  const shared = { view, redraw, press, goTo, entities, drawBody, isShown, seen: new Map() };
  return h("div", { class: "card", "aria-busy": String(view.busy) }, drawBody(card, { ...shared, key, inputs: () => [] }));
}

function hiddenIds(node) {
  if (!node || typeof node !== "object") return [];
  return [...(node.id && node.isVisible === false ? [node.id] : []), ...Object.values(node).flatMap(hiddenIds)];
}

function drawBody(card, outer) {
  const own = [];
  const scope = { ...outer, own, inputs: () => [...outer.inputs(), ...own] };
  const actions = card.actions?.length ? [{ type: "ActionSet", actions: card.actions }] : [];
  return drawAll([...(card.body ?? []), ...actions], scope);
}

function drawAll(items = [], scope) {
  return items.map((item) => draw(item, scope));
}

function draw(item, scope) {
  const painter = Object.hasOwn(ELEMENTS, item.type) ? ELEMENTS[item.type] : unsupported;
  const element = painter(item, scope);
  element.hidden = item.id ? !scope.isShown(item.id) : item.isVisible === false;
  element.classList.add("item", ...classes(item, ["spacing", "separator", "horizontalAlignment"]));
  return element;
}

function unsupported(item, scope) {
  if (item.fallback?.type) return draw(item.fallback, scope);
  if (item.fallback === "drop") return h("template");
  return h("p", { class: "isSubtle" }, `(This stand-in does not draw ${item.type}.)`);
}

/** `{size: "Large", wrap: true}` gives `size-large` and `wrap`. */
function classes(item, names) {
  return names
    .filter((name) => item[name])
    .map((name) => (item[name] === true ? name : `${name}-${String(item[name]).toLowerCase().replace(/\W/g, "")}`));
}

function styled(base, item, names) {
  return [base, ...classes(item, names)].join(" ");
}

const FONT = ["size", "weight", "color", "isSubtle", "fontType"];
const BOX = ["style", "bleed", "verticalContentAlignment"];

function prose(text, scope) {
  return withMentions(withDates(text), scope.entities, unescaped);
}

function textRun(inline, scope) {
  const run = typeof inline === "string" ? { text: inline } : inline;
  const names = [...FONT, "italic", "strikethrough", "underline", "highlight"];
  const text = h("span", { class: styled("run", run, names) }, withDates(run.text));
  return run.selectAction ? drawSelectable(run.selectAction, text, scope) : text;
}

function flex(width = "stretch") {
  if (/^\d+px$/.test(width)) return `0 0 ${width}`;
  return String(width).toLowerCase() === "auto" ? "0 1 auto" : `${Number(width) || 1} 1 50px`;
}

const ELEMENTS = {
  TextBlock: (item, scope) => {
    const heading = item.style?.toLowerCase() === "heading" ? { role: "heading", "aria-level": 3 } : {};
    return h("p", { class: styled("block", item, [...FONT, "wrap"]), ...heading }, prose(item.text, scope));
  },
  RichTextBlock: (item, scope) => h("p", { class: "rich" }, item.inlines.map((inline) => textRun(inline, scope))),
  Container: (item, scope) => h("div", { class: styled("box", item, BOX) }, drawAll(item.items, scope)),
  ColumnSet: (item, scope) => {
    const columns = item.columns?.map((column) => ({ ...column, type: "Column" }));
    return h("div", { class: styled("columns", item, BOX) }, drawAll(columns, scope));
  },
  Column: (item, scope) =>
    h("div", { class: styled("box", item, BOX), css: { flex: flex(item.width) } }, drawAll(item.items, scope)),
  FactSet: (item, scope) =>
    h("dl", { class: "facts" }, item.facts.map(({ title, value }) => [
      h("dt", {}, prose(title, scope)),
      h("dd", {}, prose(value, scope)),
    ])),
  ActionSet: (item, scope) => drawActions(item.actions, scope),
  "Chart.Line": lineChart,
  "Input.Text": textInput,
  "Input.ChoiceSet": choiceSet,
};
