// The list of tasks, with what the next poll of each would get.
import { read } from "../api.js";
import { byId, element, fill } from "../dom.js";
import { adjust } from "../live.js";
import { emptyRow, label, number, shortened, taskLink, withShortHash } from "../parts.js";

/** @typedef {import("../types.js").ListedTask} ListedTask */

const PAGE_SIZE = 25;

/** The `after` of each page up to the one on show. */
let pages = [""];
/** @type {?string} */
let nextPage = null;

function showFirstPage() {
  pages = [""];
  nextPage = null;
}

/** A started task's id is a hash, so its URL is shown too. @param {ListedTask} task @param {string | undefined} open */
function row({ Id, Url, Outcome, Kind, Polls, Job, Parent }, open) {
  const wasStarted = Job !== null || Parent !== null;
  return element(
    "tr",
    { "data-key": Id, class: Id === open && "chosen" },
    element(
      "td",
      { title: Url },
      taskLink(Id, wasStarted ? withShortHash(Id) : Id),
      wasStarted && element("small", {}, shortened(Url, 200)),
    ),
    element("td", {}, label(Kind, Outcome)),
    element("td", { class: "number" }, number(Polls)),
  );
}

/** @param {{Tasks: ListedTask[], Next: ?string, Total: number}} page @param {string | undefined} open */
function paint({ Tasks, Next, Total }, open) {
  if (Tasks.length === 0 && pages.length > 1) {
    adjust(showFirstPage); // this page's tasks have gone
    return;
  }
  nextPage = Next;
  byId("next").ariaDisabled = String(Next === null);
  byId("previous").ariaDisabled = String(pages.length === 1);
  fill("total", number(Total));
  fill("tasks", ...(Tasks.length ? Tasks.map((task) => row(task, open)) : [emptyRow("No task fits.")]));
}

/** @type {import("../live.js").Panel} */
export const tasksPanel = {
  async load({ tenant, task }) {
    const filter = { q: byId("search").value.trim(), state: byId("state").value, after: pages.at(-1) };
    const page = await read(tenant, "tasks", { ...filter, order: "natural", limit: PAGE_SIZE });
    return () => paint(page, task);
  },
  reset: showFirstPage,
};

function showNextPage() {
  if (nextPage !== null && !pages.includes(nextPage)) pages.push(nextPage);
}

function showPreviousPage() {
  if (pages.length > 1) pages.pop();
}

byId("search").addEventListener("input", () => adjust(showFirstPage));
byId("state").addEventListener("change", () => adjust(showFirstPage));
byId("next").addEventListener("click", () => adjust(showNextPage));
byId("previous").addEventListener("click", () => adjust(showPreviousPage));
