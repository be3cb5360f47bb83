// What is on show. It lives in the address, so that Back, a reload and shared links work.

/**
 * The list of requests starts at `from`, or at `held` while `request` is open. `pages` is a JSON list of the id
 * that each page of tasks comes after. `tag` and `row` are the filter and the first row of the job's tree.
 * @typedef {{tenant: string, job?: string, tag?: string, row?: string, task?: string, from?: string, held?: string,
 *   request?: string, search?: string, only?: string, crawler?: string, pages?: string}} Place
 */

const parts = /^(.*?)(?:\/t\/([^/]+))?\/+_mock\/?$/i.exec(location.pathname);
/** What the page's own path says: any prefix of a proxy's, and any tenant, still escaped. */
export const PAGE = { prefix: parts?.[1] ?? "", tenant: parts?.[2] ?? "default" };

/** @returns {Place} */
export function currentPlace() {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { ...given, tenant: given.tenant || decodeURIComponent(PAGE.tenant) };
}

/** Leaves out what is undefined. @param {Record<string, string | number | undefined>} parameters */
export function queryOf(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  return String(new URLSearchParams(given.map(([key, value]) => [key, String(value)])));
}

/** @param {Place} place */
export function addressOf(place) {
  return `#${queryOf(place)}`;
}

/** The address with these changes, and with no task or request open unless they say so. @param {Partial<Place>} changes */
export function addressNear(changes) {
  const closed = { task: undefined, from: undefined, held: undefined, request: undefined };
  return addressOf({ ...currentPlace(), ...closed, ...changes });
}

/** Unlike a link, it leaves no step for Back. @param {Partial<Place>} changes */
export function changePlace(changes) {
  history.replaceState(null, "", addressOf({ ...currentPlace(), ...changes }));
}
