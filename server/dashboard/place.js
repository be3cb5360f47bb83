// What is on show. It lives in the address, so that Back and shared links work.

/**
 * `from` is the request that the list starts at, and `request` the one that is open.
 * @typedef {{tenant: string, job?: string, task?: string, from?: string, request?: string}} Place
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

/** The address of this tenant and job, with these changes. @param {Partial<Place>} changes */
export function addressNear(changes) {
  const { tenant, job } = currentPlace();
  return addressOf({ tenant, job, ...changes });
}
