// Puts the page together, and follows its address.
import "./files.js";
import "./token.js";
import { byId } from "./dom.js";
import { focusAfterRefresh, panels, refresh, repeat } from "./live.js";
import { crawlersPanel } from "./panels/crawlers.js";
import { findingsPanel } from "./panels/findings.js";
import { jobPanel } from "./panels/job.js";
import { requestsPanel } from "./panels/requests.js";
import { taskPanel } from "./panels/task.js";
import { tasksPanel } from "./panels/tasks.js";
import { loadTenants, tenantsPanel } from "./panels/tenants.js";
import { toolsPanel } from "./panels/tools.js";
import { currentPlace } from "./place.js";

panels.push(tenantsPanel, findingsPanel, taskPanel, requestsPanel, toolsPanel, jobPanel, tasksPanel, crawlersPanel);

function focusOnWhatIsOpen() {
  const { task, request } = currentPlace();
  if (request) focusAfterRefresh("#requests [aria-expanded=true]", "#requests-title");
  else if (task) focusAfterRefresh("#task-id");
}

function arrive() {
  focusOnWhatIsOpen();
  refresh();
}

addEventListener("hashchange", arrive);
addEventListener("click", ({ target }) => {
  const link = target instanceof Element ? target.closest("a") : null;
  if (link?.href === location.href) arrive();
});
for (const jump of byId("jumps").querySelectorAll("button"))
  jump.addEventListener("click", () => {
    byId(jump.value).closest("section")?.scrollIntoView();
    byId(jump.value).focus();
  });

focusOnWhatIsOpen();
repeat(refresh);
repeat(loadTenants);
