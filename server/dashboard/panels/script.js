// The open task's script around the step that comes next, and one step in full.
import { button, element, fill } from "../dom.js";
import { repaint } from "../live.js";
import { counted, label, note, shortened } from "../parts.js";
import { headerTable, waterfall } from "./attempts.js";

/**
 * @typedef {import("../types.js").Step} Step
 * @typedef {import("../types.js").Task} Task
 */

/** So many steps show on each side of the middle one. */
const REACH = 3;

/** The step that the user picked; else the one that the next poll gets is shown. @type {?number} */
let picked = null;

export function forgetPickedStep() {
  picked = null;
}

/** @param {number} index */
function pick(index) {
  picked = index;
  repaint();
}

/** @param {Step} step */
function attemptsOf(step) {
  return [...(step.IntermedResults ?? []), ...(step.Result ? [step.Result] : [])];
}

/** By the kinds that the server gives the lists. @param {Step} step */
function kindOf({ State, Result, CutAfterBytes }) {
  if (!State || CutAfterBytes !== undefined) return "fault";
  if (State === "Created" || State === "InProgress") return "unfinished";
  if (State === "Handled" && !Result) return "unclear";
  return State === "Handled" && Result?.IsSuccess ? "downloaded" : "failed";
}

/** @param {Step} step */
function nameOf({ State, Result, Http, Drop }) {
  if (!State) return Http ? `HTTP ${Http}` : `Drop: ${Drop}`;
  if (State !== "Handled") return State;
  return Result ? `Handled ${Result.HttpStatusCode}` : "Handled, no Result";
}

/** @param {Step} step @param {boolean} isLast */
function describe(step, isLast) {
  const lasts = step.Seconds === undefined ? counted(step.Polls ?? 1, "poll") : `${step.Seconds} s`;
  const notes = [
    !isLast && `for ${lasts}`,
    attemptsOf(step).length && `with ${counted(attemptsOf(step).length, "attempt")}`,
    step.DelayMs && `delayed ${step.DelayMs} ms`,
    step.CutAfterBytes !== undefined && `cut after ${counted(step.CutAfterBytes, "byte")}`,
  ];
  return [label(kindOf(step), nameOf(step)), ` ${notes.filter(Boolean).join(", ")}`];
}

/** @param {Task} task @param {Step[]} steps */
function arrow({ Step, SecondsLeft }, steps) {
  const isTimed = steps[Step].Seconds !== undefined && Step < steps.length - 1;
  const time = SecondsLeft ? `; ${Math.ceil(SecondsLeft)} s left` : "; its time starts then";
  return element("strong", {}, `← next poll${isTimed ? time : ""}`);
}

/** @param {Task} task @param {Step[]} steps @param {number} index @param {number} shown */
function stepItem(task, steps, index, shown) {
  const isNext = index === task.Step;
  return element(
    "li",
    { value: String(index), "data-key": String(index), "aria-current": isNext && "step" },
    button(
      { "aria-pressed": String(index === shown) },
      () => pick(index),
      ...describe(steps[index], index === steps.length - 1),
    ),
    isNext && arrow(task, steps),
  );
}

/** Stands for the steps between two, and leads to the middle of them. @param {number} after @param {number} before */
function gapItem(after, before) {
  const show = () => pick(Math.floor((after + before) / 2));
  return element(
    "li",
    { class: "more" },
    button({ class: "plain" }, show, `… ${counted(before - after - 1, "more step")}`),
  );
}

/**
 * The first, the last, the next to be served, and those near the one on show.
 * @param {Task} task @param {Step[]} steps @param {number} shown
 */
function stepItems(task, steps, shown) {
  const indexes = [...steps.keys()].filter(
    (index) => Math.abs(index - shown) <= REACH || [0, task.Step, steps.length - 1].includes(index),
  );
  return indexes.flatMap((index, place) => [
    place > 0 && index - indexes[place - 1] > 1 && gapItem(indexes[place - 1], index),
    stepItem(task, steps, index, shown),
  ]);
}

/** @param {Step} step */
function stepInFull(step) {
  const parts = [
    ...waterfall(attemptsOf(step)),
    ...headerTable("Headers", step.Headers),
    ...(step.Body ? [element("h4", {}, "Body"), element("pre", {}, shortened(step.Body, 10000))] : []),
  ];
  return parts.length ? parts : [note("This status has no HTTP attempts.")];
}

/** Gives the index of the step on show. @param {Task} task @param {Step[]} steps */
export function showScript(task, steps) {
  const shown = picked !== null && picked < steps.length ? picked : task.Step;
  fill("steps", ...stepItems(task, steps, shown));
  const key = `${shown} ${task.Fixture.Id}`;
  fill("step", element("div", { "data-key": key }, element("h3", {}, `Step ${shown}`), ...stepInFull(steps[shown])));
  return shown;
}
