// Findings, warnings, and what the client has not finished so far.
import { read } from "../api.js";
import { button, element, fill } from "../dom.js";
import { repaint } from "../live.js";
import { counted, note, number, taskLink, withShortHash } from "../parts.js";
import { addressNear } from "../place.js";

/**
 * @typedef {{Rule: string, Count: number, Samples: import("../types.js").Finding[]}} FindingGroup
 * @typedef {{IsKnown: boolean, Requests: number, Findings: FindingGroup[], Warnings: FindingGroup[],
 *   Pending: FindingGroup[]}} Report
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
  const place = { task: Task ?? undefined, from: String(Request), request: String(Request) };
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

/** @param {Report} report @param {string} tenant */
function verdict({ IsKnown, Requests, Findings, Warnings, Pending }, tenant) {
  if (!IsKnown && tenant !== "default") {
    const text = `Tenant "${tenant}" is not in use: it was reset, or its name is misspelt. This is only the base set.`;
    return element("p", { class: "busy" }, text);
  }
  if (Findings.length || Warnings.length) return null;
  if (Requests === 0) return note("No client has sent a request since the server started, or the tenant was reset.");
  return note(`None${Pending.length ? " so far" : ""} in ${counted(Requests, "request")}.`);
}

/** @param {Report} loaded @param {string} tenant */
function paint(loaded, tenant) {
  report = loaded;
  const { Findings, Warnings, Pending, Requests } = loaded;
  const areFew = countOf([...Findings, ...Warnings, ...Pending]) <= FEW;
  fill("requests-total", number(Requests));
  fill(
    "findings",
    verdict(loaded, tenant),
    ...Findings.map((group) => groupOf(group, "bad", areFew)),
    Warnings.length > 0 &&
      element("h3", { "data-key": "warnings" }, "Warnings ", element("small", {}, "likely to be bugs")),
    ...Warnings.map((group) => groupOf(group, "busy", areFew)),
    Pending.length > 0 &&
      element("h3", {}, "Unfinished ", element("small", {}, "no fault, unless the client stops here")),
    ...Pending.map((group) => groupOf(group, PENDING, areFew)),
  );
}

/** @param {import("../types.js").Report} loaded @returns {Report} */
function byRule({ IsKnown, Requests, Findings, Warnings, Counts }) {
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
  return { IsKnown, Requests, Findings: groups(Findings, false), Warnings: groups(Warnings, false), Pending };
}

/** @type {import("../live.js").Panel} */
export const findingsPanel = {
  async load({ tenant }) {
    const loaded = byRule(await read(tenant, "report", { limit: MOST_OF_A_RULE }));
    return () => paint(loaded, tenant);
  },
  reset: () => unfolded.clear(),
};
