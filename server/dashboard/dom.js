// Building the page. Text only ever becomes text nodes, never markup.

/**
 * What is falsy is left out.
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {Record<string, string | false | undefined>} Attributes
 */

/**
 * The Content-Security-Policy allows styles only as properties.
 * @param {HTMLElement} target @param {string} name @param {string} value
 */
function setAttribute(target, name, value) {
  if (name === "style") target.style.cssText = value;
  else target.setAttribute(name, value);
}

/** @param {Child[]} children @returns {Node[]} */
function nodesOf(children) {
  return children.flatMap((child) => (child ? [typeof child === "string" ? new Text(child) : child] : []));
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes))
    if (typeof value === "string") setAttribute(made, name, value);
  made.append(...nodesOf(children));
  return made;
}

/** @param {Attributes} attributes @param {() => unknown} onClick @param {Child[]} children */
export function button(attributes, onClick, ...children) {
  const made = element("button", attributes, ...children);
  made.onclick = onClick;
  return made;
}

/** Typed as an input, whose members cover those of the other controls. @param {string} id */
export function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** Nodes of one key stand for the same thing, in their order. @param {Node} node */
function keyOf(node) {
  return `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.key : ""}`;
}

/**
 * Makes `shown` like `wanted`. Whether a details element is open is for the user to say.
 * @param {Node} shown @param {Node} wanted
 */
function patch(shown, wanted) {
  if (!(shown instanceof HTMLElement && wanted instanceof HTMLElement)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return shown;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else setAttribute(shown, name, value);
  }
  shown.onclick = wanted.onclick;
  patchChildren(shown, [...wanted.childNodes]);
  return shown;
}

/** @param {HTMLElement} parent @param {Node[]} wanted */
function patchChildren(parent, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const node of parent.childNodes) {
    const key = keyOf(node);
    if (!unused.has(key)) unused.set(key, []);
    unused.get(key)?.push(node);
  }
  const children = wanted.map((node) => {
    const shown = unused.get(keyOf(node))?.shift();
    return shown ? patch(shown, node) : node;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of children) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Gives an element this content by changing only what differs, so that the focus, a selection and a
 * click that is under way all stay. The items of a list need a data-key.
 * @param {string} id @param {Child[]} children
 */
export function fill(id, ...children) {
  patchChildren(byId(id), nodesOf(children));
}
