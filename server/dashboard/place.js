// The tenant and task on show. They live in the address, so that Back and shared links work.

const parts = /^(.*?)(?:\/t\/([^/]+))?\/+_mock\/?$/i.exec(location.pathname);
/** What the page's own path says: any prefix of a proxy's, and any tenant, still escaped. */
export const PAGE = { prefix: parts?.[1] ?? "", tenant: parts?.[2] ?? "default" };

/** @returns {{tenant: string, task: ?string}} */
export function currentPlace() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return {
    tenant: parameters.get("tenant") || decodeURIComponent(PAGE.tenant),
    task: parameters.get("task"),
  };
}

/** @param {string} tenant @param {string} [task] */
export function addressOf(tenant, task) {
  return `#${new URLSearchParams(task ? { tenant, task } : { tenant })}`;
}
