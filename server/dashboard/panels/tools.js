// The tenant's clock, and its reset.
import { post, read } from "../api.js";
import { byId, fill } from "../dom.js";
import { on, resetPanels } from "../live.js";
import { utc } from "../parts.js";
import { addressOf, currentPlace } from "../place.js";

/** @type {import("../live.js").Panel} */
export const toolsPanel = {
  async load({ tenant }) {
    const { Now, Frozen } = await read(tenant, "clock");
    return () => {
      fill("clock", utc(Now));
      byId("frozen").checked = Frozen;
    };
  },
};

/** @param {string} tenant @param {object} command */
async function setClock(tenant, command) {
  await post(tenant, "clock", JSON.stringify(command));
}

on("frozen", "change", (tenant) => setClock(tenant, { Frozen: byId("frozen").checked }));
on("clock-form", "submit", (tenant) => setClock(tenant, { AdvanceSec: byId("seconds").valueAsNumber }));
on("reset", "click", async (tenant) => {
  if (!confirm(`Delete the fixtures, jobs and requests of tenant "${tenant}"?`)) return;
  await post(tenant, "reset", "{}");
  const place = currentPlace();
  if (place.tenant === tenant) {
    resetPanels();
    history.replaceState(null, "", addressOf({ tenant, task: place.task, search: place.search, only: place.only }));
  }
  return `Tenant "${tenant}" was reset. It has only the fixtures that all tenants share.`;
});
