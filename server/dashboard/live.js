// Keeps the panels up to date, and says so when they are not.
import { abortReads, NoAnswer, Refusal } from "./api.js";
import { byId, fill } from "./dom.js";
import { beginMessage, dismiss, showMessages } from "./messages.js";
import { changePlace, currentPlace } from "./place.js";

/**
 * `load` reads what a panel needs, and gives the function that shows it. `reset` makes the panel
 * forget what it keeps of a tenant.
 * @typedef {{load: (place: import("./place.js").Place) => Promise<() => void>, reset?: () => void}} Panel
 */

const PAUSE_MS = 1000;
export const PATIENCE_MS = 3000;
/** A browser does not always tell of a press's end, as when that opens a menu. */
const LONGEST_PRESS_MS = 3000;

/** @type {Panel[]} */
export const panels = [];
/** @type {(() => void)[]} */
let painters = [];
let tenantOnShow = "";
/** @type {?Date} */
let shownAt = null;
let hasShownData = false;
let latestRefresh = 0;
let pressedAt = -Infinity;
/** Selectors; the first that fits gets the focus after the next refresh. @type {string[]} */
let focusWishes = [];

/** While this holds nothing may move, or the click would be lost. */
export function isPressed() {
  return performance.now() - pressedAt < LONGEST_PRESS_MS;
}
addEventListener("pointerdown", () => (pressedAt = performance.now()));
for (const type of ["pointerup", "pointercancel", "change"])
  addEventListener(type, () => (pressedAt = -Infinity), true);

/** @param {string[]} selectors */
export function focusAfterRefresh(...selectors) {
  focusWishes = selectors;
}

function grantFocusWish() {
  const target = focusWishes.map((selector) => document.querySelector(selector)).find(Boolean);
  focusWishes = [];
  if (!(target instanceof HTMLElement)) return;
  const task = target.closest("#task");
  if (task) task.scrollIntoView({ block: "nearest" });
  else target.scrollIntoView({ block: "center" });
  target.focus();
}

/** Shows the same data again, after a change to how it is to be shown. */
export function repaint() {
  for (const paint of painters) paint();
}

export function resetPanels() {
  painters = [];
  for (const panel of panels) panel.reset?.();
}

/** Nothing of the last tenant may show under this one's name. @param {string} tenant */
function turnTo(tenant) {
  abortReads();
  dismiss(tenantOnShow);
  tenantOnShow = tenant;
  shownAt = null;
  byId("main").hidden = true;
  fill("problem");
  resetPanels();
  showMessages();
}

/** @param {string} problem */
function showProblem(problem) {
  const age = shownAt ? ` What you see is from ${shownAt.toISOString().slice(11, 19)} UTC.` : "";
  fill("problem", problem + age);
  byId("main").classList.add("stale");
}

/** The server answers again. */
function forgetSilence() {
  dismiss(tenantOnShow, (line) => line.isAboutSilence);
}

function askForToken() {
  // A fresh page holds nothing that the last token was allowed to read.
  if (hasShownData) return location.reload();
  if (!byId("token-form").hidden) return;
  byId("main").hidden = true;
  byId("tenant-label").hidden = true;
  byId("token-form").hidden = false;
  byId("token").focus();
}

/** @param {unknown} error */
function showFailure(error) {
  if (error instanceof Refusal && error.code === 401) {
    fill("problem");
    forgetSilence();
    askForToken();
  } else if (error instanceof Refusal) {
    showProblem(`The server refused a request: ${error.message}.`);
  } else if (error instanceof NoAnswer) {
    showProblem(error.message);
  } else {
    showProblem(`This page has a bug: ${error}.`);
    reportError(error);
  }
}

/** @param {(() => void)[]} loaded */
function show(loaded) {
  painters = loaded;
  shownAt = new Date();
  hasShownData = true;
  repaint();
  byId("token-form").hidden = true;
  byId("tenant-label").hidden = false;
  byId("main").hidden = false;
  byId("main").classList.remove("stale");
  fill("problem");
  forgetSilence();
  grantFocusWish();
}

export async function refresh() {
  const number = ++latestRefresh;
  const place = currentPlace();
  if (place.tenant !== tenantOnShow) turnTo(place.tenant);
  const alarm = setTimeout(() => showProblem("The server does not answer; it may be busy or stopped."), PATIENCE_MS);
  try {
    const loaded = await Promise.all(panels.map((panel) => panel.load(place)));
    if (number === latestRefresh && !isPressed()) show(loaded);
  } catch (error) {
    if (number === latestRefresh) showFailure(error);
  } finally {
    clearTimeout(alarm);
  }
}

/** For ever, with a pause in between, while the page can be seen. @param {() => Promise<void>} work */
export async function repeat(work) {
  for (;;) {
    await work();
    do await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    while (document.hidden);
  }
}

/** Changes what is shown. @param {Partial<import("./place.js").Place>} changes */
export function adjust(changes) {
  changePlace(changes);
  refresh();
}

/**
 * @typedef {import("./messages.js").Line} Line
 * @typedef {(tenant: string, showProgress: (text: string) => void) => Promise<Line[] | string | void>} Action
 */

/** Carries out what the user asked for, says what came of it, and refreshes. @param {Action} action */
export async function act(action) {
  const { tenant } = currentPlace();
  const say = beginMessage(tenant);
  latestRefresh++; // what is on its way is out of date
  try {
    const result = await action(tenant, (text) => say([{ text }], true));
    say(typeof result === "string" ? [{ text: result }] : result || []);
  } catch (error) {
    const isAboutSilence = error instanceof NoAnswer;
    const cause = error instanceof Error ? error.message : error;
    say([{ text: isAboutSilence ? `That failed. ${cause}` : String(cause), isBad: true, isAboutSilence }]);
    if (!(error instanceof Refusal || isAboutSilence)) throw error;
  }
  await refresh();
}

/** @param {string} id @param {string} type @param {Action} action */
export function on(id, type, action) {
  byId(id).addEventListener(type, (event) => {
    event.preventDefault();
    act(action);
  });
}
