// The tenant and task on show. They live in the address, so that Back and shared links work.

/** @returns {{tenant: string, task: ?string}} */
export function currentPlace() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const inPath = /^\/t\/([^/]+)/.exec(location.pathname)?.[1];
  return {
    tenant: parameters.get("tenant") || decodeURIComponent(inPath ?? "default"),
    task: parameters.get("task"),
  };
}

/** @param {string} tenant @param {string} [task] */
export function addressOf(tenant, task) {
  return `#${new URLSearchParams(task ? { tenant, task } : { tenant })}`;
}
