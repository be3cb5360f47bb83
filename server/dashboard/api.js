// Calling the control routes. The dashboard never calls a service route, so looking is never a poll.
import { PAGE, queryOf } from "./place.js";

/** A connection can die without a word. Only reading is given up on. */
const READ_TIMEOUT_MS = 30000;

export class Refusal extends Error {
  /** @param {number} code @param {{detail: string, lines?: string[]}} problem */
  constructor(code, { detail, lines }) {
    super(detail);
    this.code = code;
    this.lines = lines?.length ? lines : [detail];
  }
}

/** Nothing came back, or only a proxy's own page. */
export class NoAnswer extends Error {
  constructor() {
    super("The server does not answer.");
  }
}

let reads = new AbortController();

/** A browser has only a few connections, which a busy tenant's reads would keep from the next tenant's. */
export function abortReads() {
  reads.abort();
  reads = new AbortController();
}

/** Kept for this tab only. @param {string} token */
export function setToken(token) {
  sessionStorage.setItem("token", token);
}

/** Escapes the quote too, so that a URL can stand in a shell's single quotes. @param {string} text */
export function segment(text) {
  return encodeURIComponent(text).replaceAll("'", "%27");
}

/** Browsers and curl take these out of a path, even when they are escaped. @param {string} text */
export function isDots(text) {
  return text === "." || text === "..";
}

/** The server's address, with any prefix of a proxy's. @param {string} tenant */
export function baseOf(tenant) {
  return location.origin + PAGE.prefix + (tenant === "default" ? "" : `/t/${segment(tenant)}`);
}

/**
 * @param {string} tenant @param {string} path @param {RequestInit} options
 * @returns {Promise<{answer: any, text: string}>}
 */
async function call(tenant, path, options) {
  const headers = new Headers(options.headers);
  // A page of another site could not send this header, so it shows our origin behind any proxy.
  headers.set("X-Requested-With", "wdsmock");
  const token = sessionStorage.getItem("token");
  // A header carries bytes, and the server compares UTF-8.
  if (token) headers.set("Authorization", `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`);
  if (isDots(tenant)) headers.set("X-Tenant-Id", tenant);
  const url = `${baseOf(isDots(tenant) ? "default" : tenant)}/_mock/${path}`;
  let reply, answer;
  let text = "";
  try {
    reply = await fetch(url, { ...options, headers });
    text = await reply.text();
    answer = JSON.parse(text);
  } catch {
    // A 4xx that is not JSON is still a refusal, such as a proxy's.
    if (!reply || reply.status < 400 || reply.status >= 500) throw new NoAnswer();
    answer = { detail: `HTTP ${reply.status} ${reply.statusText}` };
  }
  if (!reply.ok) throw new Refusal(reply.status, answer);
  return { answer, text };
}

/** @param {string} tenant @param {string} path @param {Parameters<typeof queryOf>[0]} [parameters] */
export function readWithText(tenant, path, parameters = {}) {
  const signal = AbortSignal.any([reads.signal, AbortSignal.timeout(READ_TIMEOUT_MS)]);
  return call(tenant, `${path}?${queryOf(parameters)}`, { signal });
}

/** @param {Parameters<typeof readWithText>} request */
export async function read(...request) {
  return (await readWithText(...request)).answer;
}

/** @param {string} tenant @param {string} path @param {BodyInit} body @param {HeadersInit} [headers] */
export async function post(tenant, path, body, headers) {
  return (await call(tenant, path, { method: "POST", body, headers })).answer;
}

/** For `catch`: null in place of a 404. @param {unknown} error */
export function nullIfMissing(error) {
  if (error instanceof Refusal && error.code === 404) return null;
  throw error;
}
