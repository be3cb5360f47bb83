// Keeps the page up to date, and carries out what the user asks for.
import { control, Refusal, segment, setToken } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { showFindings, showRequests, showTasks } from "./lists.js";
import { addressOf, currentPlace } from "./place.js";
import { copyCurl, copyFixture, showTask } from "./task.js";

const REFRESH_MS = 1000;
const PAGE_SIZE = "25";

/** The `after` of each page up to the one on show. */
let pages = [""];
/** @type {?string} */
let nextPage = null;
let latestRefresh = 0;

/** @param {string} tenant @param {?string} task */
function fetchAll(tenant, task) {
  const filter = { q: byId("search").value, state: byId("state").value, after: pages[pages.length - 1] };
  const only = task && byId("only-task").checked ? task : "";
  return Promise.all([
    control(tenant, "tenants"),
    control(tenant, "clock"),
    control(tenant, `tasks?${new URLSearchParams({ ...filter, limit: PAGE_SIZE })}`),
    control(tenant, "report"),
    control(tenant, `requests?${new URLSearchParams({ task: only, order: "newest", limit: "50" })}`),
    task &&
      control(tenant, `tasks/${segment(task)}`).catch((error) => {
        if (error instanceof Refusal && error.code === 404) return null;
        throw error;
      }),
  ]);
}

/** @param {unknown} error */
function causeOf(error) {
  return error instanceof Refusal ? error.message : `The server does not answer (${error}).`;
}

/** @param {string} problem @param {boolean} [needsToken] */
function showProblem(problem, needsToken = false) {
  const wasAsking = !byId("token-form").hidden;
  byId("token-form").hidden = !needsToken;
  byId("main").hidden = needsToken;
  if (needsToken && !wasAsking) byId("token").focus();
  fill("problem", problem, () => [problem]);
}

async function refresh() {
  const number = ++latestRefresh;
  const { tenant, task } = currentPlace();
  try {
    const [{ Tenants }, clock, page, report, journal, opened] = await fetchAll(tenant, task);
    if (number !== latestRefresh) return;
    const names = [...new Set(["default", ...Tenants, tenant])];
    fill("tenant", names, () => names.map((name) => element("option", { value: name }, name)));
    byId("tenant").value = tenant;
    byId("clock").textContent = `${clock.Now.slice(0, 19).replace("T", " ")} UTC`;
    byId("frozen").checked = clock.Frozen;
    nextPage = page.Next;
    byId("next").disabled = nextPage === null;
    byId("previous").disabled = pages.length === 1;
    showTasks(page);
    showFindings(report.Findings);
    showRequests(journal.Requests);
    showTask(opened || null);
    showProblem(task && !opened ? `There is no task "${task}" in tenant "${tenant}".` : "");
  } catch (error) {
    const needsToken = error instanceof Refusal && error.code === 401;
    const wrongToken = byId("token").value ? "That token has not been accepted." : "";
    if (number === latestRefresh) showProblem(needsToken ? wrongToken : causeOf(error), needsToken);
  }
}

/**
 * Runs `action` on each such event, shows the text that it gives, and refreshes.
 * @param {EventTarget} target @param {string} type @param {(event: any) => unknown} action
 */
function on(target, type, action) {
  target.addEventListener(type, async (event) => {
    event.preventDefault();
    latestRefresh++; // what is on its way is out of date
    const message = byId("message");
    try {
      const result = await action(event);
      Object.assign(message, { className: "", textContent: typeof result === "string" ? result : "" });
    } catch (error) {
      Object.assign(message, { className: "bad", textContent: causeOf(error) });
    }
    await refresh();
  });
}

/** @param {string} path @param {object} command */
function post(path, command) {
  return control(currentPlace().tenant, path, JSON.stringify(command));
}

/** Each file is all or nothing; a bad one stops those after it. @param {File[]} files */
async function load(files) {
  const lines = [];
  for (const file of files) {
    const name = segment(file.name.replace(/\.gz$/, "").replace(/(.)\.[^.]*$/, "$1"));
    try {
      const { Ids, Warnings = [] } = await control(currentPlace().tenant, `tasks?name=${name}`, file);
      lines.push(`${file.name}: loaded ${Ids.slice(0, 5).join(", ")}${Ids.length > 5 ? ` and ${Ids.length - 5} more` : ""}`, ...Warnings);
    } catch (error) {
      throw new Refusal(400, [...lines, `${file.name}: ${causeOf(error)}`].join("\n"));
    }
  }
  return lines.join("\n");
}

function showFirstPage() {
  pages = [""];
}

on(byId("search"), "input", showFirstPage);
on(byId("state"), "change", showFirstPage);
on(byId("next"), "click", () => nextPage !== null && !pages.includes(nextPage) && pages.push(nextPage));
on(byId("previous"), "click", () => void (pages.length > 1 && pages.pop()));
on(byId("only-task"), "change", () => {});
on(byId("tenant"), "change", () => {
  location.hash = addressOf(byId("tenant").value);
  showFirstPage();
});
on(byId("token-form"), "submit", () => setToken(byId("token").value));
on(byId("frozen"), "change", () => post("clock", { Frozen: byId("frozen").checked }));
on(byId("clock-form"), "submit", () => post("clock", { AdvanceSec: byId("seconds").valueAsNumber }));
on(byId("reset"), "click", async () => {
  if (!confirm(`Drop the changes, positions and requests of tenant "${currentPlace().tenant}"?`)) return "";
  await post("reset", {});
  return "The tenant is back at the base set.";
});
on(byId("copy-curl"), "click", copyCurl);
on(byId("copy-fixture"), "click", copyFixture);
on(byId("load"), "click", () => byId("files").click());
on(byId("files"), "change", () => load([...(byId("files").files ?? [])]).finally(() => (byId("files").value = "")));
on(document, "drop", (event) => load([...event.dataTransfer.files]));
for (const type of ["dragover", "dragleave", "drop"])
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
  });
window.addEventListener("hashchange", async () => {
  await refresh();
  if (currentPlace().task) byId("task-id").focus();
});

for (;;) {
  await refresh();
  do await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  while (document.hidden);
}
