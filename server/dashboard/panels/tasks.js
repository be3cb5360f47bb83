// The list of tasks, with what the next poll of each would get.
import { read } from "../api.js";
import { button, byId, element, fill } from "../dom.js";
import { adjust } from "../live.js";
import { emptyRow, label, number, pageButton, shortened, taskLink, withShortHash } from "../parts.js";
import { currentPlace } from "../place.js";

/** @typedef {import("../types.js").ListedTask} ListedTask */

const PAGE_SIZE = 25;

/** @param {import("../place.js").Place} place @returns {string[]} */
function pagesOf(place) {
  return JSON.parse(place.pages ?? "[]");
}

/** @param {string[]} pages */
function turnTo(pages) {
  adjust({ pages: pages.length ? JSON.stringify(pages) : undefined });
}

/**
 * The id of a started task or of an item says little, so its URL is shown too.
 * @param {ListedTask} task @param {import("../place.js").Place} place
 */
function row({ Id, Url, Outcome, Kind, Polls, Job, Parent }, { task: open, crawler }) {
  const wasStarted = Job !== null || Parent !== null;
  return element(
    "tr",
    { "data-key": Id, class: Id === open && "chosen" },
    element(
      "td",
      { title: Url },
      taskLink(Id, wasStarted ? withShortHash(Id) : Id),
      (wasStarted || crawler) && element("small", {}, shortened(Url, 200)),
    ),
    element("td", {}, label(Kind, Outcome)),
    element("td", { class: "number" }, number(Polls)),
  );
}

/** @param {{Tasks: ListedTask[], Next: ?string, Total: number}} page @param {import("../place.js").Place} place */
function paint({ Tasks, Next, Total }, place) {
  const pages = pagesOf(place);
  if (Tasks.length === 0 && pages.length) {
    turnTo([]); // this page's tasks have gone
    return;
  }
  // What the user has typed since is in the address already.
  const { search = "", only = "" } = currentPlace();
  if (byId("search").value !== search) byId("search").value = search;
  if (byId("state").value !== only) byId("state").value = only;
  const showAll = button({ class: "plain" }, () => adjust({ crawler: undefined, pages: undefined }), "Show all tasks");
  fill("tasks-filter", ...(place.crawler ? [`The items of the latest batch of crawler "${place.crawler}". `, showAll] : []));
  fill("total", number(Total));
  fill("tasks", ...(Tasks.length ? Tasks.map((task) => row(task, place)) : [emptyRow("No task fits.")]));
  fill(
    "tasks-pager",
    pageButton("Previous", pages.length > 0, () => turnTo(pages.slice(0, -1))),
    pageButton("Next", Next !== null, () => turnTo([...pages, Next ?? ""])),
  );
}

/** @type {import("../live.js").Panel} */
export const tasksPanel = {
  async load(place) {
    const { tenant, search, only, crawler } = place;
    const choice = only === "failed" ? { kind: only } : { state: only };
    const filter = { q: search?.trim(), ...choice, crawler, after: pagesOf(place).at(-1) };
    const page = await read(tenant, "tasks", { ...filter, order: "natural", limit: PAGE_SIZE });
    return () => paint(page, place);
  },
};

byId("search").addEventListener("input", () => adjust({ search: byId("search").value || undefined, pages: undefined }));
byId("state").addEventListener("change", () => adjust({ only: byId("state").value || undefined, pages: undefined }));
