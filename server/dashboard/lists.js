// The three lists: tasks, findings and requests.
import { byId, element, fill, stateLabel } from "./dom.js";
import { addressOf, currentPlace } from "./place.js";

const FINDINGS_SHOWN = 100;

/** @param {string} task @param {string} [text] @param {string} [key] */
function link(task, text = task, key = task) {
  return element("a", { href: addressOf(currentPlace().tenant, task), "data-key": key }, text);
}

/** @param {string} text */
function emptyRow(text) {
  return element("tr", {}, element("td", { colspan: "4", class: "quiet" }, text));
}

/** @param {{Tasks: import("./api.js").ListedTask[], Total: number}} page */
export function showTasks({ Tasks, Total }) {
  const place = currentPlace();
  byId("total").textContent = Total.toLocaleString("en");
  fill("tasks", [Tasks, place], () =>
    Tasks.length === 0
      ? [emptyRow("No task fits.")]
      : Tasks.map((task) =>
          element(
            "tr",
            task.Id === place.task ? { class: "chosen" } : {},
            element("td", { title: task.Url }, link(task.Id)),
            element("td", {}, stateLabel(task.State, task.State ?? "Http or Drop")),
            element("td", { class: "number" }, task.Polls.toLocaleString("en")),
          ),
        ),
  );
}

/** @param {import("./api.js").Finding[]} findings */
export function showFindings(findings) {
  fill("findings", [findings, currentPlace().tenant], () => {
    const items = findings.slice(0, FINDINGS_SHOWN).map(({ Rule, Task, Message }) =>
      element(
        "li",
        {},
        element("strong", { class: "bad" }, Rule),
        " ",
        ...(Task ? [link(Task, Task, `${Rule} ${Task}`), ": "] : []),
        Message,
      ),
    );
    const more = findings.length - items.length;
    if (more) items.push(element("li", { class: "quiet" }, `${more} more are in /_mock/report.`));
    return items.length ? items : [element("li", { class: "quiet" }, "None: the client has broken no rule.")];
  });
}

/** @param {import("./api.js").JournalEntry} entry */
function requestRow(entry) {
  const isGood = entry.Code >= 200 && entry.Code < 400 && !entry.Reply.endsWith("cut short");
  const path = entry.Task ? link(entry.Task, entry.Path, entry.Time) : entry.Path;
  return element(
    "tr",
    {},
    element("td", { class: "label code" }, new Date(entry.Time).toISOString().slice(11, 23)),
    element("td", { class: "code" }, `${entry.Method} `, path),
    element("td", { class: "number" }, String(entry.Step ?? "")),
    element("td", { class: isGood ? "label" : "label bad" }, entry.Reply),
  );
}

/** @param {import("./api.js").JournalEntry[]} entries */
export function showRequests(entries) {
  fill("requests", entries, () => (entries.length ? entries.map(requestRow) : [emptyRow("None yet.")]));
}
