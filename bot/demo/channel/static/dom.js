// Builds elements, and brings the page up to date without replacing what a person is using.

/** Strings become text nodes, never markup. `on` holds event handlers; `css` holds style properties. */
export function h(tag, { on, css, ...attributes } = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  Object.assign(element.style, css);
  setHandlers(element, on);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function setHandlers(element, handlers = {}) {
  for (const type of Object.keys({ ...element.handlers, ...handlers })) element[`on${type}`] = handlers[type] ?? null;
  element.handlers = handlers;
}

/** Two nodes are the same thing if they have one key, or hold the same first control. */
function identity(node) {
  const key = node.dataset?.key ?? node.querySelector?.("[data-key]")?.dataset.key;
  return key ? `${node.nodeName} ${key}` : node.nodeName;
}

/** Makes `parent` hold `wanted`. Nodes that stay are never moved, so focus, selection and scroll hold. */
export function patch(parent, wanted) {
  const old = [...parent.childNodes].map((node) => ({ node, identity: identity(node) }));
  const identities = wanted.map(identity);
  wanted.forEach((node, index) => {
    const found = old.findIndex((each) => each.identity === identities[index]);
    const stillWanted = (each) => each.identity.includes(" ") && identities.includes(each.identity, index + 1);
    if (found < 0 || old.slice(0, found).some(stillWanted)) {
      parent.insertBefore(node, old[0]?.node ?? null);
      return;
    }
    for (const skipped of old.splice(0, found)) skipped.node.remove();
    update(old.shift().node, node);
  });
  for (const { node } of old) node.remove();
}

function update(node, wanted) {
  if (!(node instanceof Element)) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return;
  }
  const { value, checked } = wanted;
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) === value) continue;
    // The CSP refuses a style attribute, but not the style object.
    if (name === "style") node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  setHandlers(node, wanted.handlers);
  patch(node, [...wanted.childNodes]);
  if (node.matches("input, textarea, select") && node.value !== value) node.value = value;
  if (node.matches("input")) node.checked = checked;
}
