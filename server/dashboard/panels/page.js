// The open task's page as text, and the box that tries a selector on it.
import { read, Refusal } from "../api.js";
import { byId, element, fill } from "../dom.js";
import { on } from "../live.js";
import { counted, note, shortened } from "../parts.js";

const PAGE_CHARACTERS = 100000;
const VALUE_CHARACTERS = 500;

/** @type {?{id: string, step: number, content: string}} */
let page = null;
let latestTrial = 0;

export function forgetTrial() {
  latestTrial++;
  fill("matches");
}

/**
 * The page of the step on show or, if that has none, of the last that has one.
 * @param {string} id @param {import("../types.js").Step[]} steps @param {number} shown
 */
export function showPage(id, steps, shown) {
  const step =
    steps[shown].Content === undefined ? steps.map(({ Content }) => Content !== undefined).lastIndexOf(true) : shown;
  const content = steps[step]?.Content;
  if (content !== page?.content) forgetTrial();
  page = content === undefined ? null : { id, step, content };
  byId("page").hidden = !page;
  fill("page-step", `of step ${step}`);
  fill("page-text", content ? shortened(content, PAGE_CHARACTERS) : element("i", {}, "The page is empty."));
}

/** @param {{Values: string[], Total: number}} found */
function matches({ Values, Total }) {
  if (Total === 0) return [element("p", { class: "busy" }, "A scrape finds nothing on this page.")];
  const items = Values.map((value) =>
    element("li", { class: "code" }, shortened(value, VALUE_CHARACTERS) || element("i", {}, "empty")),
  );
  const rest = Total > Values.length ? `; these are the first ${Values.length}` : "";
  return [note(`A scrape finds ${counted(Total, "value")}${rest}.`), element("ol", {}, ...items)];
}

byId("selector-form").addEventListener("input", forgetTrial);
on("selector-form", "submit", async (tenant) => {
  if (!page) return;
  forgetTrial();
  const trial = latestTrial;
  const selection = { selector: byId("selector").value.trim(), attributeName: byId("attribute").value.trim() };
  const shown = await read(tenant, "inspect/selector", { id: page.id, step: page.step, ...selection }).then(
    matches,
    (error) => {
      if (!(error instanceof Refusal)) throw error;
      return [element("p", { class: "bad" }, `A scrape gets ${error.code}: ${error.message}`)];
    },
  );
  if (trial === latestTrial) fill("matches", ...shown);
});
