// The failure of a test, findings, warnings, and what the client has not finished so far.
import { read } from "../api.js";
import { button, byId, element, fill } from "../dom.js";
import { repaint } from "../live.js";
import { counted, note, number, taskLink, utc, withShortHash } from "../parts.js";
import { addressNear } from "../place.js";

/**
 * @typedef {{Rule: string, Count: number, Samples: import("../types.js").Finding[]}} FindingGroup
 * @typedef {Omit<import("../types.js").Report, "Findings" | "Warnings"> &
 *   Record<"Findings" | "Warnings" | "Pending", FindingGroup[]>} Report
 */

/** Up to so many in all are shown in full. Past that, each rule shows its first. */
const FEW = 4;
const MOST_OF_A_RULE = 200;
/** The tone of what is no fault so far, and so does not get its rule's name. */
const PENDING = "quiet";

/** The groups that the user has unfolded. @type {Set<string>} */
const unfolded = new Set();
/** @type {?Report} */
let report = null;

/** The rules that this request is known to have broken. @param {number} request */
export function rulesBrokenBy(request) {
  const broken = (/** @type {FindingGroup[]} */ groups, /** @type {string} */ tone) =>
    groups
      .filter(({ Samples }) => Samples.some(({ Request }) => Request === request))
      .map(({ Rule }) => ({ rule: Rule, tone }));
  return report ? [...broken(report.Findings, "bad"), ...broken(report.Warnings, "busy")] : [];
}

/** @param {string} rule @param {string} tone @param {import("../types.js").Finding} finding */
function item(rule, tone, { Task, Message, Request }) {
  const place = { task: Task ?? undefined, held: String(Request), request: String(Request) };
  return element(
    "li",
    { "data-key": String(Task), title: rule },
    tone !== PENDING && element("strong", { class: tone }, `${rule} `),
    Task && taskLink(Task, withShortHash(Task)),
    Task && ": ",
    `${Message} `,
    Request !== null && element("a", { href: addressNear(place), "data-key": "request" }, "Request"),
  );
}

/** @param {FindingGroup} group @param {string} tone @param {boolean} areFew */
function groupOf({ Rule, Count, Samples }, tone, areFew) {
  const key = `${tone} ${Rule}`;
  const isWhole = areFew || unfolded.has(key);
  const items = (isWhole ? Samples : Samples.slice(0, 1)).map((finding) => item(Rule, tone, finding));
  const toggle = () => {
    if (!unfolded.delete(key)) unfolded.add(key);
    repaint();
  };
  const offer = isWhole ? "Show only the first" : `Show ${number(Count - 1)} more like it`;
  return element(
    "div",
    { "data-key": key },
    element("ul", { class: isWhole && "all" }, ...items),
    isWhole && Count > Samples.length && note(`${number(Count - Samples.length)} more are in /_mock/report.`),
    !areFew && Count > 1 && button({ class: "plain", "aria-expanded": String(isWhole) }, toggle, offer),
  );
}

/** @param {FindingGroup[]} groups */
function countOf(groups) {
  return groups.reduce((sum, { Count }) => sum + Count, 0);
}

/** Whether this tab has seen the tenant in use under an earlier server. @param {Report} report @param {string} tenant */
function hasRestarted({ IsKnown, Requests, ServerStarted, WasRestored }, tenant) {
  const key = `server of ${tenant}`;
  if (IsKnown && Requests > 0) sessionStorage.setItem(key, ServerStarted);
  return WasRestored || (sessionStorage.getItem(key) ?? ServerStarted) !== ServerStarted;
}

/** @param {Report} report @param {string} tenant */
function verdict(report, tenant) {
  const { IsKnown, Requests, Findings, Warnings, Pending, ServerStarted } = report;
  const notice = (/** @type {string} */ text) => element("p", { class: "busy" }, text);
  if (hasRestarted(report, tenant) && Requests === 0)
    return notice(`The server restarted at ${utc(ServerStarted)}. Earlier requests and findings are gone.`);
  if (!IsKnown && tenant !== "default")
    return notice(
      `Tenant "${tenant}" is not in use. It was reset, or its name is misspelt, or it is from before the server ` +
        `started at ${utc(ServerStarted)}. You see only the fixtures that all tenants share.`,
    );
  if (Findings.length || Warnings.length) return null;
  if (Requests === 0) return note("No client has sent a request to this tenant.");
  return note(`None${Pending.length ? " so far" : ""} in ${counted(Requests, "request")}.`);
}

/** @param {Report} loaded @param {string} tenant */
function paint(loaded, tenant) {
  report = loaded;
  const { Findings, Warnings, Pending, Requests } = loaded;
  const areFew = countOf([...Findings, ...Warnings, ...Pending]) <= FEW;
  byId("failure").hidden = loaded.Failure === null;
  fill("failure-text", loaded.Failure);
  fill("requests-total", number(Requests));
  fill(
    "findings",
    verdict(loaded, tenant),
    ...Findings.map((group) => groupOf(group, "bad", areFew)),
    Warnings.length > 0 &&
      element("h3", { "data-key": "warnings" }, "Warnings ", element("small", {}, "likely to be bugs")),
    ...Warnings.map((group) => groupOf(group, "busy", areFew)),
    Pending.length > 0 &&
      element("h3", {}, "Unfinished ", element("small", {}, "a mistake only if the client has stopped")),
    ...Pending.map((group) => groupOf(group, PENDING, areFew)),
  );
}

/** @param {import("../types.js").Report} loaded @returns {Report} */
function byRule(loaded) {
  const { Findings, Warnings, Counts } = loaded;
  /** @param {typeof Findings} findings @param {boolean} arePending */
  const groups = (findings, arePending) =>
    Object.entries(Counts)
      .map(([Rule, { Total, Pending }]) => ({
        Rule,
        Count: arePending ? Pending : Total - Pending,
        Samples: findings.filter((finding) => finding.Rule === Rule && finding.Pending === arePending),
      }))
      .filter(({ Samples }) => Samples.length);
  const Pending = groups([...Findings, ...Warnings], true);
  return { ...loaded, Findings: groups(Findings, false), Warnings: groups(Warnings, false), Pending };
}

/** @type {import("../live.js").Panel} */
export const findingsPanel = {
  async load({ tenant }) {
    const loaded = byRule(await read(tenant, "report", { limit: MOST_OF_A_RULE }));
    return () => paint(loaded, tenant);
  },
  reset: () => unfolded.clear(),
};
