// Building the page. Text only ever becomes text nodes, never markup.

/** @typedef {Node | string} Child */

/**
 * @param {string} tag @param {Record<string, string>} attributes @param {Child[]} children
 * @returns {HTMLElement}
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Typed as an input, whose members cover those of the other controls. @param {string} id */
export function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** @type {Map<string, string>} */
const shown = new Map();

/**
 * Fills an element anew only if `data` has changed, so that selections and open details stay. The
 * focus moves to the new element that has the same data-key.
 * @param {string} id @param {unknown} data @param {() => Child[]} build
 */
export function fill(id, data, build) {
  const signature = JSON.stringify(data);
  if (shown.get(id) === signature) return;
  shown.set(id, signature);
  const parent = byId(id);
  const key = parent.contains(document.activeElement) ? document.activeElement?.getAttribute("data-key") : null;
  parent.replaceChildren(...build());
  if (key) /** @type {?HTMLElement} */ (parent.querySelector(`[data-key="${CSS.escape(key)}"]`))?.focus();
}

/** @param {?string | undefined} state @param {Child} text */
export function stateLabel(state, text) {
  const tone = { Created: "quiet", InProgress: "busy", Handled: "good" }[state ?? ""] ?? "bad";
  return element("span", { class: `label ${tone}` }, text);
}
