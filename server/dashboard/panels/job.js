// One job: counts by outcome, the tree of its tasks, and the config that was sent.
import { nullIfMissing, read } from "../api.js";
import { button, byId, element, fill } from "../dom.js";
import { adjust, refresh } from "../live.js";
import { counted, label, note, number, pager, shortened, taskLink } from "../parts.js";
import { addressOf, currentPlace } from "../place.js";

/**
 * @typedef {import("../types.js").Job} Job
 * @typedef {import("../types.js").ListedJob} ListedJob
 */

const PAGE_SIZE = 20;
const MOST_OPTIONS = 1000;
const MOST_TAGS = 20;
const DEEPEST_INDENT = 8;
const KIND_ORDER = ["downloaded", "failed", "unclear", "fault", "unfinished", "remark"];

/** How the tree of the job of that name is shown. @type {{name?: string, tag?: string, offset: number}} */
let view = { offset: 0 };

/** @param {typeof view} next */
function changeView(next) {
  adjust(() => (view = next));
}

/** The last started comes first. @param {ListedJob[]} jobs @param {string | undefined} open */
function options(jobs, open) {
  const listed = jobs.filter(({ Name }, index) => index >= jobs.length - MOST_OPTIONS || Name === open).reverse();
  return listed.map(({ Name, Tasks, Starts }) => {
    const text = `${Name || "(no name)"}: ${counted(Tasks, "task")}, ${counted(Starts, "start")}`;
    return element("option", { value: Name, "data-key": Name }, text);
  });
}

/** Each narrows the tree to its tasks. @param {Job} job */
function counts({ Name, Tags }) {
  const sorted = [...Tags].sort((a, b) => KIND_ORDER.indexOf(a.Kind) - KIND_ORDER.indexOf(b.Kind) || b.Count - a.Count);
  const chips = sorted.slice(0, MOST_TAGS).map(({ Text, Kind, Count }) => {
    const isChosen = Text === view.tag;
    const choose = () => changeView({ name: Name, tag: isChosen ? undefined : Text, offset: 0 });
    return button(
      { "data-key": Text, "aria-pressed": String(isChosen) },
      choose,
      element("b", {}, number(Count)),
      " ",
      label(Kind, Text),
    );
  });
  const more = Tags.length - chips.length;
  return element(
    "div",
    { id: "outcomes", class: "bar", "data-key": "outcomes" },
    ...chips,
    more > 0 && element("small", {}, `and ${counted(more, "other")}`),
  );
}

/** @param {string | undefined} url */
function originOf(url) {
  return /^[^/]*\/\/[^/?#]*/.exec(url ?? "")?.[0] ?? "";
}

/**
 * A URL's origin is left out where it is that of the row above.
 * @param {import("../types.js").TreeRow[]} rows @param {string | undefined} open
 */
function treeItems(rows, open) {
  return rows.map(({ Id, Url, Depth, Children, Tags, End }, index) => {
    const origin = originOf(Url);
    const text = Depth > 0 && origin === originOf(rows[index - 1]?.Url) ? Url.slice(origin.length) || "/" : Url;
    const style = `--depth: ${Math.min(Math.max(Depth - 1, 0), DEEPEST_INDENT)}`;
    const asides = [
      End !== "Handled 200" && End && `would end as ${End}`,
      Children > 0 && `led to ${counted(Children, "task")}`,
      Depth > DEEPEST_INDENT + 1 && `at depth ${number(Depth)}`,
    ].filter(Boolean);
    return element(
      "li",
      { "data-key": Id, "aria-level": String(Depth + 1), class: Id === open && "chosen", style },
      taskLink(Id, shortened(text, 200)),
      ...Tags.flatMap(({ Kind, Text }, place) => [place ? ", " : " ", label(Kind, Text)]),
      asides.length > 0 && element("small", {}, ` (${asides.join("; ")})`),
    );
  });
}

/** @param {Job} job @param {string | undefined} task */
function jobInFull(job, task) {
  const config = element("pre", {}, shortened(JSON.stringify(job.Config, null, 2), 20000));
  return [
    counts(job),
    element("ul", { id: "tree" }, ...treeItems(job.Rows, task)),
    element(
      "div",
      { class: "bar" },
      ...pager(view.offset, PAGE_SIZE, job.Total, (offset) => changeView({ ...view, offset })),
    ),
    element("details", { id: "config", open: "" }, element("summary", {}, "The config that was sent"), config),
  ];
}

/** @param {ListedJob[]} jobs @param {?Job} job @param {import("../place.js").Place} place */
function paint(jobs, job, place) {
  if (view.name !== job?.Name) view = { name: job?.Name, offset: 0 };
  if (job?.Rows.length === 0 && (view.offset || view.tag)) {
    changeView({ name: job.Name, offset: 0 }); // those tasks have gone, or moved on
    return;
  }
  byId("jobs").hidden = jobs.length === 0;
  fill("jobs", ...options(jobs, job?.Name));
  if (!job || byId("jobs").value !== job.Name) byId("jobs").value = job?.Name ?? "";
  const nothing = place.job === undefined ? "None has been started." : `There is no job "${place.job}".`;
  fill("job", ...(job ? jobInFull(job, place.task) : [note(nothing)]));
}

/** Unless the address names one, it is the job that was started last. @type {import("../live.js").Panel} */
export const jobPanel = {
  async load(place) {
    /** @type {{Jobs: ListedJob[]}} */
    const { Jobs } = await read(place.tenant, "jobs");
    const name = place.job ?? Jobs.at(-1)?.Name;
    const query = { ...(name === view.name ? view : { name }), limit: PAGE_SIZE };
    const job = name === undefined ? null : await read(place.tenant, "inspect/job", query).catch(nullIfMissing);
    return () => paint(Jobs, job, place);
  },
  reset: () => void (view = { offset: 0 }),
};

byId("jobs").addEventListener("change", () => {
  history.pushState(null, "", addressOf({ ...currentPlace(), job: byId("jobs").value }));
  refresh();
});
