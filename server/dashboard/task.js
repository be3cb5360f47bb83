// The open task: its script, one step in full, and copying it.
import { baseOf, segment } from "./api.js";
import { headerTable, waterfall } from "./attempts.js";
import { byId, element, fill, stateLabel } from "./dom.js";
import { currentPlace } from "./place.js";

/** @typedef {import("./api.js").Step} Step */

/** @type {?import("./api.js").Task} */
let open = null;
/** The step that the user picked; else the one that the next poll gets is shown. @type {?number} */
let picked = null;

/** @param {Step} step */
function attemptsOf(step) {
  return [...(step.IntermedResults ?? []), ...(step.Result ? [step.Result] : [])];
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {Step} step @param {boolean} isLast */
function describe(step, isLast) {
  const lasts = step.Seconds === undefined ? counted(step.Polls ?? 1, "poll") : `${step.Seconds} s`;
  const notes = [
    isLast ? "for ever" : `for ${lasts}`,
    attemptsOf(step).length && counted(attemptsOf(step).length, "attempt"),
    step.DelayMs && `delayed ${step.DelayMs} ms`,
    step.CutAfterBytes !== undefined && `cut after ${counted(step.CutAfterBytes, "byte")}`,
  ];
  const name = step.State ?? (step.Http ? `HTTP ${step.Http}` : `Drop: ${step.Drop}`);
  return [stateLabel(step.State, name), ` ${notes.filter(Boolean).join(", ")}`];
}

/** @param {Step} step @param {number} index */
function stepInFull(step, index) {
  const parts = [
    ...waterfall(attemptsOf(step)),
    ...headerTable("Headers", step.Headers),
    ...(step.Body ? [element("h4", {}, "Body"), element("pre", {}, step.Body.slice(0, 10000))] : []),
  ];
  const nothing = element("p", { class: "quiet" }, "No attempts. Choose another step above to see its own.");
  return [element("h3", {}, `Step ${index}`), ...(parts.length ? parts : [nothing])];
}

/** @param {?import("./api.js").Task} task */
export function showTask(task) {
  if (task?.Fixture.Id !== open?.Fixture.Id) {
    picked = null;
    byId("copied").hidden = true;
  }
  open = task;
  byId("task").hidden = byId("only-task-label").hidden = !task;
  if (!task) return;

  const { Id, Url, Description, Steps: steps = [task.Fixture] } = task.Fixture;
  const shown = picked !== null && picked < steps.length ? picked : task.Step;
  const about = [Url, counted(task.Polls, "poll"), Description].filter(Boolean).join(" · ");
  fill("task-id", Id, () => [Id]);
  fill("task-about", about, () => [about]);
  fill("steps", [steps, task.Step, shown], () =>
    steps.map((step, index) => {
      const attributes = { "data-key": String(index), "aria-pressed": String(index === shown) };
      const button = element("button", attributes, ...describe(step, index === steps.length - 1));
      button.addEventListener("click", () => {
        picked = index;
        showTask(open);
      });
      const isNext = index === task.Step;
      const marker = isNext ? [element("strong", {}, "← next poll")] : [];
      return element("li", isNext ? { "aria-current": "step" } : {}, button, ...marker);
    }),
  );
  fill("step", [steps[shown], shown], () => stepInFull(steps[shown], shown));
}

/** A page that is neither local nor HTTPS has no clipboard, so there the text is shown. @param {string} text */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return "Copied.";
  } catch {
    Object.assign(byId("copied"), { value: text, hidden: false }).select();
    return "The text is selected: copy it with the keyboard.";
  }
}

export function copyCurl() {
  const url = `${baseOf(currentPlace().tenant)}/api/v3/tasks/${segment(open?.Fixture.Id ?? "")}/download-status`;
  return copy(`curl '${url}'`);
}

export function copyFixture() {
  return copy(JSON.stringify(open?.Fixture, null, 2));
}
