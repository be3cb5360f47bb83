// What came of the user's last actions. A message belongs to the tenant that its action was done in.
import { button, element, fill } from "./dom.js";
import { currentPlace } from "./place.js";

/**
 * @typedef {{text: string, isBad?: boolean, isAboutSilence?: boolean}} Line
 * @typedef {{tenant: string, lines: Line[], isUnderWay: boolean}} Message
 */

/** @type {Message[]} */
let messages = [];

/** Failures come first, so that they are in view. */
export function showMessages() {
  const { tenant } = currentPlace();
  const lines = messages.filter((message) => message.tenant === tenant).flatMap((message) => message.lines);
  const items = lines
    .sort((a, b) => Number(Boolean(b.isBad)) - Number(Boolean(a.isBad)))
    .map(({ text, isBad }) => element("li", { class: isBad && "bad" }, text));
  const parts = [element("ul", {}, ...items), button({}, () => dismiss(tenant), "Dismiss")];
  fill("message", ...(items.length ? parts : []));
}

/** The message of an action that is under way stays. @param {string} tenant @param {(line: Line) => unknown} [test] */
export function dismiss(tenant, test = () => true) {
  messages = messages.filter((each) => each.tenant !== tenant || each.isUnderWay || !each.lines.every(test));
  showMessages();
}

/**
 * Actions that overlap keep each other's messages. It gives the function that sets the new action's lines.
 * @param {string} tenant @returns {(lines: Line[], isUnderWay?: boolean) => void}
 */
export function beginMessage(tenant) {
  if (!messages.some((message) => message.tenant === tenant && message.isUnderWay)) dismiss(tenant);
  const message = { tenant, lines: [], isUnderWay: true };
  messages.push(message);
  return (lines, isUnderWay = false) => {
    Object.assign(message, { lines, isUnderWay });
    showMessages();
  };
}
