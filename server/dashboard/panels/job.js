// One job's latest run: coverage, counts by outcome, the tree of its tasks, and the config that was sent.
import { nullIfMissing, read } from "../api.js";
import { button, byId, element, fill } from "../dom.js";
import { adjust, refresh, repaint } from "../live.js";
import { counted, label, note, number, pager, shortened, taskLink } from "../parts.js";
import { addressOf, currentPlace } from "../place.js";

/**
 * @typedef {import("../types.js").Job} Job
 * @typedef {import("../types.js").ListedJob} ListedJob
 */

const PAGE_SIZE = 20;
const MOST_OPTIONS = 1000;
const FIRST_TAGS = 20;
const DEEPEST_INDENT = 8;
const KIND_ORDER = ["downloaded", "failed", "unclear", "fault", "unfinished", "remark"];

let showsAllTags = false;

/** The last started comes first. @param {ListedJob[]} jobs @param {string | undefined} open */
function options(jobs, open) {
  const listed = jobs.filter(({ Name }, index) => index >= jobs.length - MOST_OPTIONS || Name === open).reverse();
  return listed.map(({ Name, Tasks, Starts }) => {
    const text = `${Name || "(no name)"}: ${counted(Tasks, "task")}, ${counted(Starts, "start")}`;
    return element("option", { value: Name, "data-key": Name }, text);
  });
}

/** Each narrows the tree to its tasks. @param {Job} job @param {string | undefined} chosen */
function counts({ Tags }, chosen) {
  const sorted = [...Tags].sort((a, b) => KIND_ORDER.indexOf(a.Kind) - KIND_ORDER.indexOf(b.Kind) || b.Count - a.Count);
  const shown = sorted.filter(({ Text }, index) => showsAllTags || index < FIRST_TAGS || Text === chosen);
  const chips = shown.map(({ Text, Kind, Count }) =>
    button(
      { "data-key": Text, "aria-pressed": String(Text === chosen) },
      () => adjust({ tag: Text === chosen ? undefined : Text, row: undefined }),
      element("b", {}, number(Count)),
      " ",
      label(Kind, Text),
    ),
  );
  const toggle = () => {
    showsAllTags = !showsAllTags;
    repaint();
  };
  const offer = showsAllTags ? "Show fewer" : `Show all ${number(Tags.length)}`;
  return element(
    "div",
    { id: "outcomes", class: "bar", "data-key": "outcomes" },
    ...chips,
    Tags.length > FIRST_TAGS && button({ class: "plain", "aria-expanded": String(showsAllTags) }, toggle, offer),
  );
}

/** @param {import("../types.js").Coverage} selector */
function coverageRow({ Operation, Selector, Attribute, PagesTried, PagesMatched, TasksGiven, TasksAskedAbout }) {
  const isUsual = Attribute === (Operation === "crawl" ? "href" : null);
  const tone = PagesMatched === 0 ? "bad" : PagesMatched < PagesTried && "busy";
  return element(
    "tr",
    { "data-key": `${Operation} ${Attribute} ${Selector}` },
    element("td", {}, `${Operation} `, element("span", { class: "code" }, Selector), !isUsual && ` (${Attribute ?? "text"})`),
    element("td", { class: "number" }, label(tone || "good", `${number(PagesMatched)} of ${number(PagesTried)}`)),
    element("td", { class: "number" }, TasksGiven > 0 && `${number(TasksAskedAbout)} of ${number(TasksGiven)}`),
  );
}

/** @param {Job} job */
function coverage({ Coverage, UncountedSelectors }) {
  const head = ["Pages matched", "Links followed"].map((text) => element("th", { class: "number" }, text));
  return element(
    "div",
    { id: "coverage", "data-key": "coverage" },
    Coverage.length > 0 &&
      element("table", {}, element("tr", {}, element("th", {}, "Selector"), ...head), ...Coverage.map(coverageRow)),
    UncountedSelectors > 0 &&
      note(`Only the tenant's first 64 selectors are counted here. /_mock/report has ${number(UncountedSelectors)} more.`),
  );
}

/** @param {string | undefined} url */
function originOf(url) {
  return /^[^/]*\/\/[^/?#]*/.exec(url ?? "")?.[0] ?? "";
}

/**
 * A URL's origin is left out where it is that of the parent, and of the row above.
 * @param {import("../types.js").TreeRow[]} rows @param {string | undefined} open
 */
function treeItems(rows, open) {
  /** @type {string[]} */
  const originAtDepth = [];
  return rows.map(({ Id, Url, Depth, Children, Tags, End }, index) => {
    const origin = (originAtDepth[Depth] = originOf(Url));
    const isImplied = origin === originAtDepth[Depth - 1] && origin === originOf(rows[index - 1]?.Url);
    const text = isImplied ? Url.slice(origin.length) || "/" : Url;
    const style = `--depth: ${Math.min(Math.max(Depth - 1, 0), DEEPEST_INDENT)}`;
    const asides = [
      End !== "Handled 200" && End && `ends as ${End} if the client goes on`,
      Children > 0 && `links to ${counted(Children, "task")}`,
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

/** The start URLs come last, as they may be thousands. @param {Job} job */
function config({ Config: { StartUrls, ...settings } }) {
  const text = element("pre", {}, JSON.stringify({ ...settings, StartUrls }, null, 2));
  return element("details", { id: "config", open: "" }, element("summary", {}, "The config that was sent"), text);
}

/** @param {Job} job @param {import("../place.js").Place} place */
function jobInFull(job, { task, tag, row }) {
  const turnTo = (/** @type {number} */ offset) => adjust({ row: offset > 0 ? String(offset) : undefined });
  return [
    coverage(job),
    counts(job, tag),
    element("ul", { id: "tree" }, ...treeItems(job.Rows, task)),
    element("div", { class: "bar" }, ...pager(Number(row ?? 0), PAGE_SIZE, job.Total, turnTo)),
    job.OfEarlierRuns > 0 && note(`This is the latest run. It has not come to ${counted(job.OfEarlierRuns, "task")} of earlier runs.`),
    config(job),
  ];
}

/** @param {ListedJob[]} jobs @param {?Job} job @param {import("../place.js").Place} place */
function paint(jobs, job, place) {
  if (!job?.Rows.length && (place.row || place.tag)) {
    adjust({ tag: undefined, row: undefined }); // those tasks have gone, or moved on
    return;
  }
  byId("jobs").hidden = jobs.length === 0;
  fill("jobs", ...options(jobs, job?.Name));
  if (!job || byId("jobs").value !== job.Name) byId("jobs").value = job?.Name ?? "";
  const nothing = place.job === undefined ? "No job has been started." : `There is no job "${place.job}".`;
  fill("job", ...(job ? jobInFull(job, place) : [note(nothing)]));
}

/** Unless the address names one, it is the job that was started last. @type {import("../live.js").Panel} */
export const jobPanel = {
  async load(place) {
    /** @type {{Jobs: ListedJob[]}} */
    const { Jobs } = await read(place.tenant, "jobs");
    const name = place.job ?? Jobs.at(-1)?.Name;
    const query = { name, tag: place.tag, offset: place.row, limit: PAGE_SIZE };
    const job = name === undefined ? null : await read(place.tenant, "inspect/job", query).catch(nullIfMissing);
    return () => paint(Jobs, job, place);
  },
  reset: () => void (showsAllTags = false),
};

byId("jobs").addEventListener("change", () => {
  history.pushState(null, "", addressOf({ ...currentPlace(), job: byId("jobs").value, tag: undefined, row: undefined }));
  refresh();
});
