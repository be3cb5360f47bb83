// Choosing a tenant, with those of failed tests first, and then those that have findings.
import { NoAnswer, read, Refusal } from "../api.js";
import { byId, element, fill } from "../dom.js";
import { isPressed, PATIENCE_MS } from "../live.js";
import { counted, number } from "../parts.js";
import { addressOf, currentPlace } from "../place.js";

/** @typedef {import("../types.js").Tenant} Tenant */

const MOST_OPTIONS = 1000;
const MOST_LINKS = 3;
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @type {Tenant[]} */
let tenants = [];
/** Only fresh counts are shown. @type {"awaited" | "fresh" | "overdue"} */
let counts = "awaited";

/** The lower, the sooner it is listed. @param {Tenant} tenant */
function rankOf({ HasFailed, Findings, Warnings, Pending }) {
  return [HasFailed, Findings, Warnings, Pending, true].findIndex(Boolean);
}

/** Empty if it has none. @param {Tenant} tenant */
function marksOf({ HasFailed, Findings, Warnings, Pending }) {
  const marks = [
    HasFailed && "test failed",
    Findings && counted(Findings, "finding"),
    Warnings && counted(Warnings, "warning"),
    Pending && `${number(Pending)} unfinished`,
  ];
  return marks.filter(Boolean).join(", ");
}

/** @param {string} name @param {string} marks */
function option(name, marks) {
  return element("option", { value: name, "data-key": name }, marks ? `${name} (${marks})` : name);
}

/** @param {string} current */
function options(current) {
  const listed = tenants.filter(({ Name }, index) => index < MOST_OPTIONS || Name === current || Name === "default");
  const unknown = [...new Set([current, "default"])].filter((name) => !listed.some(({ Name }) => Name === name));
  const more = tenants.length - listed.length;
  return [
    ...listed.map((tenant) => option(tenant.Name, counts === "fresh" ? marksOf(tenant) : "")),
    ...unknown.map((name) => option(name, counts === "fresh" ? "not in use" : "")),
    more > 0 && element("option", { disabled: "" }, `${number(more)} more, each at /t/NAME/`),
  ];
}

/** @param {string} current */
function linksToOthers(current) {
  if (counts === "overdue") return ["The findings of other tenants cannot be counted just now."];
  const others = tenants.filter((tenant) => tenant.Name !== current && marksOf(tenant));
  const links = others
    .slice(0, MOST_LINKS)
    .flatMap((tenant, index) => [
      index ? "; " : "In other tenants: ",
      element("a", { href: addressOf({ tenant: tenant.Name }), "data-key": tenant.Name }, tenant.Name),
      ` (${marksOf(tenant)})`,
    ]);
  return [...links, others.length > MOST_LINKS && `; and ${number(others.length - MOST_LINKS)} more`];
}

function paint() {
  const { tenant } = currentPlace();
  fill("tenant", ...options(tenant));
  if (byId("tenant").value !== tenant) byId("tenant").value = tenant;
  fill("other-tenants", ...linksToOthers(tenant));
}

/** It waits for every tenant's work, so it is kept apart from the refresh, which also reports failures. */
export async function loadTenants() {
  const alarm = setTimeout(() => (counts = "overdue"), PATIENCE_MS);
  try {
    /** @type {{Counts: Tenant[]}} */
    const { Counts } = await read(currentPlace().tenant, "tenants", { counts: "true" });
    // The server lists the oldest first. Of the failed tests, the newest is the one to look at.
    tenants = Counts.reverse().sort((a, b) => rankOf(a) - rankOf(b) || (a.HasFailed ? 0 : byName(a.Name, b.Name)));
    counts = "fresh";
  } catch (error) {
    if (!(error instanceof Refusal || error instanceof NoAnswer)) throw error;
    counts = "overdue";
  }
  clearTimeout(alarm);
  if (!isPressed()) paint();
}

/** @type {import("../live.js").Panel} */
export const tenantsPanel = { load: async () => paint, reset: paint };

byId("tenant").addEventListener("change", () => (location.hash = addressOf({ tenant: byId("tenant").value })));
