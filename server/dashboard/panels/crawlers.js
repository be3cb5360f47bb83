// SmoothCrawler's crawlers: how far each is, and whether its Runner lives.
import { read } from "../api.js";
import { element, fill } from "../dom.js";
import { focusAfterRefresh, repaint } from "../live.js";
import { counted, emptyRow, label, number, pager } from "../parts.js";
import { addressNear } from "../place.js";

/** @typedef {import("../types.js").Crawler} Crawler */

const PAGE_SIZE = 10;

let offset = 0;

/** @param {Crawler} crawler */
function row({ Name, Group, Status, Items, SuccessCount, FailCount, Writes, Dead, Connection, Problem }) {
  const counters = `${number(SuccessCount)} succeeded, ${number(FailCount)} failed`;
  const href = addressNear({ crawler: Name, search: undefined, only: undefined, pages: undefined });
  const items = element("a", { href }, counted(Items, "item"));
  items.onclick = () => focusAfterRefresh("#search");
  const excess = "with earlier batches, and any item that a Backup ran again";
  return element(
    "tr",
    { "data-key": Name },
    element("td", {}, Name, Group && element("small", {}, `group ${Group}`)),
    element("td", { class: "label" }, Status, element("small", {}, counted(Writes, "write"))),
    element("td", {}, items),
    element("td", {}, counters, SuccessCount + FailCount > Items && element("small", {}, excess)),
    element(
      "td",
      {},
      Dead ? label("bad", "dead") : label("good", "alive"),
      Connection && element("small", {}, `ZooKeeper: ${Connection}`),
      Problem && element("small", { class: "bad" }, Problem),
    ),
  );
}

/** @param {number} next */
function turnTo(next) {
  offset = next;
  repaint();
}

/** The dead come first. @param {Crawler[]} crawlers */
function paint(crawlers) {
  if (offset >= crawlers.length) offset = 0;
  const page = [...crawlers].sort((a, b) => Number(b.Dead) - Number(a.Dead)).slice(offset, offset + PAGE_SIZE);
  fill("crawlers", ...(page.length ? page.map(row) : [emptyRow("None.")]));
  fill("crawlers-pager", ...pager(offset, PAGE_SIZE, crawlers.length, turnTo));
}

/** @type {import("../live.js").Panel} */
export const crawlersPanel = {
  async load({ tenant }) {
    const { Crawlers } = await read(tenant, "crawlers");
    return () => paint(Crawlers);
  },
  reset: () => void (offset = 0),
};
