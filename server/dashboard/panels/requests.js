// The journal, newest first, a page at a time.
import { read } from "../api.js";
import { button, byId, element, fill } from "../dom.js";
import { act, adjust, repaint } from "../live.js";
import { counted, emptyRow, note, pageButton, pairTable, shortened, taskLink, withShortHash } from "../parts.js";
import { currentPlace } from "../place.js";
import { rulesBrokenBy } from "./findings.js";

/** @typedef {import("../types.js").Request} Request */

const PAGE_SIZE = 20;
const BODY_BYTES_KEPT = 65536;

/** @param {import("../place.js").Place} place */
function taskFilter({ task }) {
  return byId("only-task").checked ? task : undefined;
}

/** With no `from`, the list follows the newest. @param {number} [from] */
function moveTo(from) {
  adjust({ from: from?.toString(), held: undefined, request: undefined });
}

/** @param {Request} request @param {Request | undefined} before */
function gapOf(request, before) {
  if (!before) return "";
  const ms = Date.parse(request.Time) - Date.parse(before.Time);
  return ms < 1000 ? `+${ms} ms` : `+${(ms / 1000).toFixed(1)} s`;
}

/** @param {Request} request */
function details({ Number, Time, Method, Path, Connection, TraceId, RouteStep, Query, Headers, Body, BodyBytes }) {
  const facts = [`${Method} ${Path}`, Time, `connection ${Connection}`, `trace id ${TraceId}`];
  if (RouteStep !== null) facts.push(`step ${RouteStep} of a Route`);
  const cell = element(
    "td",
    { colspan: "4" },
    note(facts.join(" · ")),
    ...pairTable("Query", [...new URLSearchParams(Query ?? "")]),
    ...pairTable("Headers", Object.entries(Headers)),
    BodyBytes > 0 &&
      element(
        "h4",
        {},
        "Body ",
        element("small", {}, counted(BodyBytes, "byte"), BodyBytes > BODY_BYTES_KEPT && ", of which this is the start"),
      ),
    BodyBytes > 0 && element("pre", {}, Body),
  );
  return element("tr", { "data-key": `open ${Number}` }, cell);
}

/** Such as "scrape https://example.com/". A fixture's task goes by its id. @param {Request} request */
function subjectOf({ Operation, Method, Path, Task, Url }) {
  const hasName = Task && Operation !== "start" && withShortHash(Task) === Task;
  const subject = Operation ? ((hasName ? Task : Url) ?? Task ?? "") : Path.replace(/^\/t\/[^/]+/, "");
  const text = shortened(subject, 200);
  return [`${Operation ?? Method} `, Task ? taskLink(Task, text) : text];
}

/** Opening one holds the list still. @param {Request} request @param {number} index @param {Request[]} all */
function rowsOf(request, index, all) {
  const { Number, Time, Selectors, Step, Reply, Code } = request;
  const isOpen = currentPlace().request === String(Number);
  const toggle = () => {
    adjust(isOpen ? { held: undefined, request: undefined } : { held: String(all[0].Number), request: String(Number) });
    repaint();
  };
  const time = `${isOpen ? "▾" : "▸"} ${new Date(Time).toISOString().slice(11, 23)}`;
  const isGood = Code >= 200 && Code < 400 && !Reply.includes(",");
  const row = element(
    "tr",
    { "data-key": String(Number), class: isOpen && "chosen" },
    element("td", {}, button({ class: "plain code", "aria-expanded": String(isOpen) }, toggle, time)),
    element("td", { class: "number" }, gapOf(request, all[index + 1])),
    element(
      "td",
      { class: "code" },
      ...subjectOf(request),
      ...(Selectors?.split("\n") ?? []).map((text) => element("small", {}, text)),
    ),
    element(
      "td",
      { class: "label" },
      element("span", { class: !isGood && "bad" }, Reply),
      Step !== null && element("small", {}, `step ${Step}`),
      ...rulesBrokenBy(Number).map(({ rule, tone }) => element("small", { class: tone }, rule)),
    ),
  );
  return [row, isOpen && details(request)];
}

/** @param {string} tenant */
async function showNewer(tenant) {
  const place = currentPlace();
  const { Next } = await read(tenant, "requests", { task: taskFilter(place), after: place.held ?? place.from, limit: PAGE_SIZE });
  if (currentPlace().tenant === tenant) moveTo(Next ?? undefined);
}

/** @param {boolean} isHeld @param {Request | undefined} older */
function pager(isHeld, older) {
  if (!isHeld && !older) return [];
  return [
    pageButton("Newest", isHeld, () => moveTo()),
    pageButton("Newer", isHeld, () => act(showNewer)),
    pageButton("Older", Boolean(older), () => moveTo(older?.Number)),
    isHeld && element("small", { class: "busy" }, "Paused: new requests do not show."),
  ];
}

/**
 * It has one request more than it shows.
 * @param {{Requests: Request[], Dropped: number}} page @param {boolean} isFiltered
 */
function paint({ Requests, Dropped }, isFiltered) {
  const { task, from, held } = currentPlace();
  const rows = Requests.slice(0, PAGE_SIZE).flatMap((request, index) => rowsOf(request, index, Requests));
  const nothing = Dropped ? "None is left." : isFiltered ? "None for this task." : "None yet.";
  byId("only-task-label").hidden = !task;
  fill("requests-pager", ...pager(Boolean(held ?? from), Requests[PAGE_SIZE]));
  fill("requests", ...(rows.length ? rows : [emptyRow(nothing)]));
  fill(
    "dropped",
    Dropped > 0 && `The journal is full, and has dropped this tenant's oldest ${counted(Dropped, "request")}.`,
  );
}

/** @type {import("../live.js").Panel} */
export const requestsPanel = {
  async load(place) {
    const top = Number(place.held ?? place.from);
    const readPage = (/** @type {string | undefined} */ task) =>
      read(place.tenant, "requests", { task, before: top + 1 || undefined, order: "newest", limit: PAGE_SIZE + 1 });
    const isInPlace = (/** @type {{Requests: Request[]}} */ page) => !top || page.Requests[0]?.Number === top;
    const task = taskFilter(place);
    const page = await readPage(task);
    if (isInPlace(page)) return () => paint(page, Boolean(task));
    // A finding about one task can lead to a request about another, such as the job's start.
    const wholePage = await readPage(undefined);
    // The request has gone, with a reset or a restart.
    if (!isInPlace(wholePage)) return () => moveTo();
    return () => {
      byId("only-task").checked = false;
      paint(wholePage, false);
    };
  },
  reset: () => void (byId("only-task").checked = true),
};

byId("only-task").addEventListener("change", () => moveTo());
