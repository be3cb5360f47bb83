// What came of the user's last action. A message belongs to the tenant that it was done in.
import { button, element, fill } from "./dom.js";
import { currentPlace } from "./place.js";

/** @typedef {{text: string, isBad?: boolean, isAboutSilence?: boolean}} Line */

/** @type {Map<string, Line[]>} */
const messages = new Map();

export function showMessage() {
  const { tenant } = currentPlace();
  const items = (messages.get(tenant) ?? []).map(({ text, isBad }) => element("li", { class: isBad && "bad" }, text));
  const parts = [element("ul", {}, ...items), button({}, () => say(tenant, []), "Dismiss")];
  fill("message", ...(items.length ? parts : []));
}

/** @param {string} tenant @param {Line[]} lines */
export function say(tenant, lines) {
  messages.set(tenant, lines);
  showMessage();
}

/** The server answers again. @param {string} tenant */
export function forgetSilence(tenant) {
  if (messages.get(tenant)?.some((line) => line.isAboutSilence)) say(tenant, []);
}
