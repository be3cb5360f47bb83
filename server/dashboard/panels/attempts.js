// A step's attempts as a waterfall, each of which opens to its headers and cookies.
import { element } from "../dom.js";
import { pairTable } from "../parts.js";

/** @typedef {import("../types.js").Attempt} Attempt */

/** @param {string} title @param {?import("../types.js").Header[] | undefined} headers */
export function headerTable(title, headers) {
  return pairTable(
    title,
    (headers ?? []).map(({ Name, Values }) => [Name, Values.join("\n")]),
  );
}

/** @param {string} title @param {?import("../types.js").Cookie[]} cookies */
function cookieTable(title, cookies) {
  const rows = (cookies ?? []).map(({ Name, Value, ...attributes }) => {
    const set = Object.entries(attributes).filter(([, value]) => value);
    return [Name, [Value ?? "", ...set.map(([key, value]) => (value === true ? key : `${key}=${value}`))].join("; ")];
  });
  return pairTable(title, rows);
}

/** @param {string} kind @param {number} share */
function bar(kind, share) {
  return element("span", { class: kind, style: `width: ${share * 100}%` });
}

/** @param {Attempt} attempt @param {number} start @param {number} total */
function attemptRow(attempt, start, total) {
  const { WaitTimeSec: wait, DownloadTimeSec: download, HttpStatusCode: code } = attempt;
  const reply = code ? `${code} ${attempt.ReasonPhrase ?? ""}` : "no response";
  const bars = [bar("before", start / total), bar("wait", wait / total), bar("download", download / total)];
  const summary = element(
    "summary",
    {},
    element("strong", { class: attempt.IsSuccess ? "good" : code >= 300 && code < 400 ? "busy" : "bad" }, reply),
    ` ${attempt.Method} ${attempt.Url}${attempt.ViaProxy ? " (via proxy)" : ""}`,
    element(
      "span",
      { class: "timing" },
      element("span", { class: "track" }, ...bars),
      element("small", { class: "number" }, `wait ${wait} s, download ${download} s`),
    ),
  );
  return element(
    "details",
    {},
    summary,
    element("p", { class: "quiet" }, `Sent at ${attempt.RequestDateUtc}; crawl delay ${attempt.CrawlDelaySec} s`),
    ...headerTable("Request headers", attempt.RequestHeaders),
    ...cookieTable("Request cookies", attempt.RequestCookies),
    ...headerTable("Response headers", attempt.ResponseHeaders),
    ...cookieTable("Response cookies", attempt.ResponseCookies),
  );
}

/** @param {Attempt[]} attempts */
export function waterfall(attempts) {
  const starts = [0];
  for (const { WaitTimeSec, DownloadTimeSec } of attempts)
    starts.push(starts[starts.length - 1] + WaitTimeSec + DownloadTimeSec);
  return attempts.map((attempt, index) => attemptRow(attempt, starts[index], starts[attempts.length] || 1));
}
