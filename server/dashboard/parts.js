// Words and small parts that several panels use.
import { button, element } from "./dom.js";
import { addressNear } from "./place.js";

/** @param {number} count */
export function number(count) {
  return count.toLocaleString("en");
}

/** @param {number} count @param {string} noun @param {string} [plural] */
export function counted(count, noun, plural = `${noun}s`) {
  return `${number(count)} ${count === 1 ? noun : plural}`;
}

/** @param {string} text @param {number} most */
export function shortened(text, most) {
  return text.length > most ? `${text.slice(0, most)}… (${counted(text.length - most, "more character")})` : text;
}

/** @param {string} text */
export function note(text) {
  return element("p", { class: "quiet" }, text);
}

/** @param {string} text */
export function emptyRow(text) {
  return element("tr", {}, element("td", { colspan: "5", class: "quiet" }, text));
}

/** @param {string} kind @param {string} text */
export function label(kind, text) {
  return element("span", { class: `label ${kind}` }, text);
}

/** A started task's id is a hash, whose start is enough to tell it by. @param {string} text */
export function withShortHash(text) {
  return text.replace(/\b([0-9a-f]{8})[0-9a-f]{24}\b/, "$1…");
}

/** @param {string} time */
export function utc(time) {
  return `${time.slice(0, 19).replace("T", " ")} UTC`;
}

/** @param {string} task @param {string} [text] */
export function taskLink(task, text = task) {
  return element("a", { href: addressNear({ task }) }, text);
}

/** Nothing if there are no pairs. @param {string} title @param {string[][]} pairs */
export function pairTable(title, pairs) {
  const rows = pairs.map((pair) => element("tr", {}, ...pair.map((text) => element("td", { class: "code" }, text))));
  return rows.length ? [element("h4", {}, title), element("table", { class: "pairs" }, ...rows)] : [];
}

/**
 * Unlike a disabled button, one that leads nowhere keeps the focus.
 * @param {string} text @param {boolean} leadsOn @param {() => unknown} turn
 */
export function pageButton(text, leadsOn, turn) {
  return button({ "data-key": text, "aria-disabled": String(!leadsOn) }, () => leadsOn && turn(), text);
}

/**
 * Nothing if all fit on one page.
 * @param {number} offset @param {number} size @param {number} total @param {(offset: number) => unknown} turnTo
 */
export function pager(offset, size, total, turnTo) {
  if (total <= size) return [];
  return [
    pageButton("Previous", offset > 0, () => turnTo(offset - size)),
    pageButton("Next", offset + size < total, () => turnTo(offset + size)),
    element("small", {}, `${number(offset + 1)} to ${number(Math.min(offset + size, total))} of ${number(total)}`),
  ];
}
