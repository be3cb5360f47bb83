// The tenant's clock, and its reset.
import { post, read } from "../api.js";
import { byId, fill } from "../dom.js";
import { on, resetPanels } from "../live.js";
import { addressOf, currentPlace } from "../place.js";

/** @type {import("../live.js").Panel} */
export const toolsPanel = {
  async load({ tenant }) {
    const { Now, Frozen } = await read(tenant, "clock");
    return () => {
      fill("clock", `${Now.slice(0, 19).replace("T", " ")} UTC`);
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
  if (!confirm(`Drop the changes, positions and requests of tenant "${tenant}"?`)) return;
  await post(tenant, "reset", "{}");
  const place = currentPlace();
  if (place.tenant === tenant) {
    resetPanels();
    history.replaceState(null, "", addressOf({ tenant, task: place.task }));
  }
  return `Tenant "${tenant}" is back at the base set.`;
});
