// The control routes. The dashboard never calls a service route, so looking is never a poll.
import { PAGE } from "./place.js";

/**
 * @typedef {{Name: string, Values: string[]}} Header
 * @typedef {{Name: string, Value: ?string, Domain: ?string, Path: ?string, HttpOnly: boolean,
 *   Secure: boolean, Expires: ?string}} Cookie
 * @typedef {{Method: string, Url: string, IsSuccess: boolean, HttpStatusCode: number,
 *   ReasonPhrase: ?string, RequestHeaders: ?Header[], ResponseHeaders: ?Header[],
 *   RequestCookies: ?Cookie[], ResponseCookies: ?Cookie[], RequestDateUtc: string,
 *   DownloadTimeSec: number, ViaProxy: boolean, WaitTimeSec: number, CrawlDelaySec: number}} Attempt
 * @typedef {{State?: string, Result?: ?Attempt, IntermedResults?: ?Attempt[], Http?: number,
 *   Headers?: Header[], Body?: string, Drop?: string, Polls?: number, Seconds?: number,
 *   DelayMs?: number, CutAfterBytes?: number, Description?: string}} Step
 * @typedef {Step & {Id: string, Url: string, Steps?: Step[]}} Fixture
 * @typedef {{Fixture: Fixture, Step: number, Polls: number}} Task
 * @typedef {{Id: string, Url: string, State: ?string, Polls: number}} ListedTask
 * @typedef {{Time: string, Method: string, Path: string, Task: ?string, Step: ?number,
 *   Reply: string, Code: number}} JournalEntry
 * @typedef {{Rule: string, Task: ?string, Message: string}} Finding
 */

export class Refusal extends Error {
  /** @param {number} code @param {string} detail */
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
}

/** Kept for this tab only. @param {string} token */
export function setToken(token) {
  sessionStorage.setItem("token", token);
}

/** Escapes the quote too, so that a URL can stand in a shell's single quotes. @param {string} text */
export function segment(text) {
  return encodeURIComponent(text).replaceAll("'", "%27");
}

/** The server's address, with any prefix of a proxy's. @param {string} tenant */
export function baseOf(tenant) {
  return location.origin + PAGE.prefix + (tenant === "default" ? "" : `/t/${segment(tenant)}`);
}

/**
 * A GET or, with a body, a POST.
 * @param {string} tenant @param {string} path @param {BodyInit} [body]
 * @returns {Promise<any>}
 */
export async function control(tenant, path, body) {
  const token = sessionStorage.getItem("token");
  // A header carries bytes, and the server compares UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token ?? ""));
  // A page of another site could not send this header, so it shows our origin behind any proxy.
  const headers = new Headers({ "X-Requested-With": "wdsmock" });
  if (token) headers.set("Authorization", `Bearer ${bytes}`);
  if (body instanceof File && body.name.endsWith(".gz")) headers.set("Content-Encoding", "gzip");
  if (body instanceof File && /\.ya?ml(\.gz)?$/i.test(body.name)) headers.set("Content-Type", "application/yaml");
  const reply = await fetch(`${baseOf(tenant)}/_mock/${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers,
    body,
  });
  const answer = await reply.json();
  if (!reply.ok) throw new Refusal(reply.status, answer.detail);
  return answer;
}
