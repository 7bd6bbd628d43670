// A card's buttons. `scope` is described in card.js.
import { h } from "./dom.js";
import { withKey } from "./viewport.js";

export function drawActions(actions, scope) {
  const keys = actions.map((action) => keyOf(action, scope));
  const buttons = actions.map((action, index) => drawAction(action, keys[index], keys, scope));
  // Folded cards are drawn even when closed, so that the keys of later buttons stay the same.
  const folded = actions.map((action, index) => {
    if (action.type !== "Action.ShowCard") return null;
    const key = keys[index];
    const body = scope.drawBody(action.card, { ...scope, key });
    return scope.view.open.has(key) && h("div", { class: "folded", role: "group", "aria-label": action.title }, body);
  });
  return h("div", {}, h("div", { class: "actions" }, buttons), folded);
}

/** What a button does. An edit may change its title or its place, and give its title to another button. */
function purposeOf(action) {
  if (action.card?.actions?.length) return `form ${action.card.actions.map(purposeOf)}`;
  const { revision, ...choice } = action.data ?? {};
  return JSON.stringify(action.data ? [action.verb, choice] : action.targetElements ?? action.title);
}

function keyOf(action, scope) {
  const name = `${scope.key}/${action.id ?? purposeOf(action)}`;
  scope.seen.set(name, (scope.seen.get(name) ?? 0) + 1);
  return `${name}#${scope.seen.get(name)}`;
}

function drawAction(action, key, siblings, scope) {
  const { view } = scope;
  const button = (run, attributes) => {
    const click = () => {
      run();
      scope.redraw();
    };
    const common = { type: "button", "data-key": key, title: action.tooltip, disabled: action.isEnabled === false };
    return h("button", { ...common, on: { click }, ...attributes }, action.title);
  };
  switch (action.type) {
    case "Action.Execute":
    case "Action.Submit":
      return button(() => send(action, scope), { "data-verb": action.verb, "data-sends": true });
    case "Action.ShowCard":
      return button(() => showCard(key, siblings, view), { "aria-expanded": String(view.open.has(key)) });
    case "Action.ToggleVisibility":
      return button(() => toggle(action.targetElements, scope), {
        "aria-expanded": String(scope.isShown(idOf(action.targetElements[0]))),
      });
    case "Action.OpenUrl":
      if (!/^https?:\/\//i.test(action.url)) break;
      return anchor(action.url, { class: "button", "data-key": key }, action.title, scope);
  }
  return h("button", { type: "button", disabled: true }, action.title);
}

/** Text that acts when it is clicked. */
export function drawSelectable(action, text, scope) {
  const attributes = { class: "link", "data-key": keyOf(action, scope) };
  if (action.type === "Action.OpenUrl") return /^https?:\/\//i.test(action.url) ? anchor(action.url, attributes, text, scope) : text;
  const click = (event) => {
    event.preventDefault();
    send(action, scope);
  };
  return h("a", { ...attributes, href: "#", on: { click } }, text);
}

/** A deep link to a message stays on this page, as it stays in Teams. */
function anchor(url, attributes, content, scope) {
  const message = url.match(/^https:\/\/teams\.microsoft\.com\/l\/message\/[^/]+\/(\d+)/)?.[1];
  if (!message) return h("a", { ...attributes, href: url, target: "_blank", rel: "noopener noreferrer" }, content);
  const click = (event) => {
    event.preventDefault();
    scope.goTo(message);
  };
  return h("a", { ...attributes, href: "#", on: { click } }, content);
}

function showCard(key, siblings, view) {
  const wasOpen = view.open.has(key);
  for (const sibling of siblings) view.open.delete(sibling);
  if (!wasOpen) view.open.add(key);
}

function idOf(target) {
  return target?.elementId ?? target;
}

function toggle(targets, scope) {
  for (const target of targets) scope.view.visible.set(idOf(target), target.isVisible ?? !scope.isShown(idOf(target)));
}

async function send(action, scope) {
  const { view } = scope;
  if (view.busy) return;
  const fields = action.associatedInputs?.toLowerCase() === "none" ? [] : scope.inputs();
  const missing = fields.filter((field) => field.item.isRequired && !field.value());
  view.invalid = new Set(missing.map((field) => field.key));
  if (missing.length) {
    withKey(missing[0].key)?.focus();
    return;
  }
  const typed = fields.filter((field) => field.value()).map((field) => [field.item.id, field.value()]);
  view.busy = true;
  const accepted = await scope.press(action, { ...action.data, ...Object.fromEntries(typed) });
  view.busy = false;
  if (accepted) {
    for (const field of fields) view.values.delete(field.key);
    view.open.delete(scope.key);
  }
  scope.redraw();
}
