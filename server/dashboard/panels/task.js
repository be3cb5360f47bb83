// The open task, and copying it.
import { baseOf, isDots, nullIfMissing, read, readWithText, segment } from "../api.js";
import { byId, element, fill } from "../dom.js";
import { focusAfterRefresh, on } from "../live.js";
import { counted, note, shortened, taskLink } from "../parts.js";
import { addressNear } from "../place.js";
import { forgetTrial, showPage } from "./page.js";
import { forgetPickedStep, showScript } from "./script.js";

/** @typedef {import("../types.js").Task} Task */

/** @type {?Task} */
let open = null;

function forget() {
  open = null;
  byId("copied").hidden = true;
  forgetPickedStep();
  forgetTrial();
}

/** @param {Task} task */
function about({ Fixture: { Id, Url }, Polls, Job, Parent }) {
  const job = typeof Job === "string" && element("a", { href: addressNear({ job: Job, task: Id }) }, `job "${Job}"`);
  const parts = [shortened(Url, 1000), counted(Polls, "poll"), job, Parent && taskLink(Parent, "the page that linked here")];
  return parts.filter(Boolean).flatMap((part, index) => [index > 0 && " · ", part]);
}

/** @param {?Task} task @param {import("../place.js").Place} place */
function paint(task, { tenant, task: id }) {
  if (task?.Fixture.Id !== open?.Fixture.Id) forget();
  open = task;
  byId("task").hidden = !id;
  for (const part of ["copy-curl", "copy-fixture", "steps", "step", "page"]) byId(part).hidden = !task;
  fill("task-id", id);
  fill("task-about", ...(task ? about(task) : [id && note(`There is no such task in tenant "${tenant}".`)]));
  fill("task-description", task?.Fixture.Description);
  if (!task) return;
  const steps = task.Fixture.Steps ?? [task.Fixture];
  showPage(task.Fixture.Id, steps, showScript(task, steps));
}

/** @type {import("../live.js").Panel} */
export const taskPanel = {
  async load(place) {
    const task = place.task ? await read(place.tenant, "tasks/-", { task: place.task }).catch(nullIfMissing) : null;
    return () => paint(task, place);
  },
  reset: forget,
};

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

on("copy-curl", "click", async (tenant) => {
  if (!open) return;
  const { Fixture, NeedsAuth } = open;
  const url = `${baseOf(tenant)}/api/v3/tasks/${segment(Fixture.Id)}/download-status`;
  const words = [
    "curl",
    NeedsAuth && "-u 'USER:PASSWORD'",
    [tenant, Fixture.Id].some(isDots) && "--path-as-is",
    `'${url}'`,
  ];
  const result = await copy(words.filter(Boolean).join(" "));
  return NeedsAuth ? `${result} Replace USER:PASSWORD with the value of the server's --auth.` : result;
});
on("copy-fixture", "click", async (tenant) => {
  // Parsing it would change numbers such as 1.0.
  const { text } = await readWithText(tenant, "inspect/fixture", { id: open?.Fixture.Id });
  return copy(text);
});
byId("close-task").addEventListener("click", () => {
  focusAfterRefresh("#requests-title");
  location.hash = addressNear({});
});
