// The journal, newest first, a page at a time.
import { read } from "../api.js";
import { button, byId, element, fill } from "../dom.js";
import { act, adjust, refresh, repaint } from "../live.js";
import { counted, emptyRow, note, pageButton, pairTable, shortened, taskLink, withShortHash } from "../parts.js";
import { addressOf, currentPlace } from "../place.js";
import { rulesBrokenBy } from "./findings.js";

/** @typedef {import("../types.js").Request} Request */

const PAGE_SIZE = 20;
const BODY_BYTES_KEPT = 65536;

/** @param {import("../place.js").Place} place */
function taskFilter({ task }) {
  return byId("only-task").checked ? task : undefined;
}

/** With no `from`, the list follows the newest. @param {number} [from] @param {number} [request] */
function moveTo(from, request) {
  history.replaceState(
    null,
    "",
    addressOf({ ...currentPlace(), from: from?.toString(), request: request?.toString() }),
  );
}

/** @param {Request} request @param {Request | undefined} before */
function gapOf(request, before) {
  if (!before) return "";
  const ms = Date.parse(request.Time) - Date.parse(before.Time);
  return ms < 1000 ? `+${ms} ms` : `+${(ms / 1000).toFixed(1)} s`;
}

/** @param {Request} request */
function details({ Number, Time, Path, Connection, TraceId, RouteStep, Query, Headers, Body, BodyBytes }) {
  const facts = [Path, Time, `connection ${Connection}`, `trace id ${TraceId}`];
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

/** Opening one holds the list still. @param {Request} request @param {number} index @param {Request[]} all */
function rowsOf(request, index, all) {
  const { Number, Time, Method, Path, Query, Task, Step, Reply, Code } = request;
  const isOpen = currentPlace().request === String(Number);
  const toggle = () => {
    moveTo(all[0].Number, isOpen ? undefined : Number);
    repaint();
    refresh();
  };
  const time = `${isOpen ? "▾" : "▸"} ${new Date(Time).toISOString().slice(11, 23)}`;
  const path = withShortHash(Path.replace(/^\/t\/[^/]+/, ""));
  const selector = new URLSearchParams(Query ?? "").get("selector");
  const isGood = Code >= 200 && Code < 400 && !Reply.includes(",");
  const row = element(
    "tr",
    { "data-key": String(Number), class: isOpen && "chosen" },
    element("td", {}, button({ class: "plain code", "aria-expanded": String(isOpen) }, toggle, time)),
    element("td", { class: "number" }, gapOf(request, all[index + 1])),
    element(
      "td",
      { class: "code" },
      `${Method} `,
      Task ? taskLink(Task, path) : path,
      selector && element("small", {}, shortened(selector, 200)),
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
  const { Next } = await read(tenant, "requests", { task: taskFilter(place), after: place.from, limit: PAGE_SIZE });
  if (currentPlace().tenant === tenant) moveTo(Next ?? undefined);
}

/** @param {boolean} isHeld @param {Request | undefined} older */
function pager(isHeld, older) {
  if (!isHeld && !older) return [];
  return [
    pageButton("Newest", isHeld, () => adjust(() => moveTo())),
    pageButton("Newer", isHeld, () => act(showNewer)),
    pageButton("Older", Boolean(older), () => adjust(() => moveTo(older?.Number))),
    isHeld && element("small", { class: "busy" }, "Held still: new requests do not show."),
  ];
}

/**
 * It has one request more than it shows.
 * @param {{Requests: Request[], Dropped: number}} page @param {boolean} isFiltered
 */
function paint({ Requests, Dropped }, isFiltered) {
  const { task, from } = currentPlace();
  const rows = Requests.slice(0, PAGE_SIZE).flatMap((request, index) => rowsOf(request, index, Requests));
  const nothing = Dropped || from ? "None here." : isFiltered ? "None for this task." : "None yet.";
  byId("only-task-label").hidden = !task;
  fill("requests-pager", ...pager(Boolean(from), Requests[PAGE_SIZE]));
  fill("requests", ...(rows.length ? rows : [emptyRow(nothing)]));
  fill(
    "dropped",
    Dropped > 0 && `The journal is full, and has dropped this tenant's oldest ${counted(Dropped, "request")}.`,
  );
}

/** @type {import("../live.js").Panel} */
export const requestsPanel = {
  async load(place) {
    const before = Number(place.from) + 1 || undefined;
    const readPage = (/** @type {string | undefined} */ task) =>
      read(place.tenant, "requests", { task, before, order: "newest", limit: PAGE_SIZE + 1 });
    const task = taskFilter(place);
    const page = await readPage(task);
    // A finding about one task can lead to a request about another, such as the job's start.
    const lacksOpenOne =
      task &&
      place.request &&
      !page.Requests.some((/** @type {Request} */ { Number }) => String(Number) === place.request);
    if (!lacksOpenOne) return () => paint(page, Boolean(task));
    const wholePage = await readPage(undefined);
    return () => {
      byId("only-task").checked = false;
      paint(wholePage, false);
    };
  },
  reset: () => void (byId("only-task").checked = true),
};

byId("only-task").addEventListener("change", () => adjust(() => moveTo()));
