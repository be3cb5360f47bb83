#include "server/service/report.h"

#include "server/state/tenants.h"
#include "server/stated_limits.h"

static void note_in(struct world *world, struct finding_log *finding_log, size_t room,
                    const struct finding *finding) {
    size_t before = finding_log->notes.count;
    finding_log_add(finding_log, finding, before < room && world->note_count < MAX_NOTED_FINDINGS);
    world->note_count += finding_log->notes.count - before;
}

void report_note(struct world *world, struct tenant *tenant, const struct finding *finding) {
    note_in(world, &tenant->finding_log, MAX_TENANT_FINDINGS, finding);
}

static void note_for_tenant(void *context, const struct finding *finding) {
    struct world *world = context;
    report_note(world, map_find(&world->tenants, finding->tenant), finding);
}

void report_settle_task(struct world *world, struct tenant *tenant,
                        const struct progress *progress) {
    conduct_check_excess(&progress->polling, progress->task, tenant->link.key,
                         (struct finding_sink){note_for_tenant, world});
}

static const struct polling never_polled;

static void report_own(const struct tenant *tenant, struct finding_sink sink) {
    const char *name = tenant->link.key;
    finding_log_read(&tenant->finding_log, name, sink);
    MAP_EACH (struct progress, progress, &tenant->progress) {
        conduct_check_excess(&progress->polling, progress->task, name, sink);
        conduct_check_shortfall(&progress->polling, progress->task, name, sink);
    }
    MAP_EACH (struct outline, task, &tenant->changes.of[KIND_TASK]) {
        if (!task->was_used && !task->removed)
            conduct_check_shortfall(&never_polled, task, name, sink);
    }
}

static void report_base_set(const struct world *world, struct finding_sink sink) {
    const struct tenant *tenant = tenant_view(world, DEFAULT_TENANT);
    MAP_EACH (struct outline, task, &world->base.of[KIND_TASK]) {
        if (task->expect.min_polls > 0 && !task->was_used &&
            tenant_find(world, tenant, KIND_TASK, task->link.key) == task)
            conduct_check_shortfall(&never_polled, task, DEFAULT_TENANT, sink);
    }
}

static void note_as_settled(void *context, const struct finding *finding) {
    struct world *world = context;
    note_in(world, &world->settled, MAX_NOTED_FINDINGS, finding);
}

void report_settle_tenant(struct world *world, const struct tenant *tenant) {
    if (world->keeps_findings)
        report_own(tenant, (struct finding_sink){note_as_settled, world});
}

void report_of_tenant(const struct world *world, const char *tenant, struct finding_sink sink) {
    report_own(tenant_view(world, tenant), sink);
    if (strcmp(tenant, DEFAULT_TENANT) == 0)
        report_base_set(world, sink);
}

void report_of_all(const struct world *world, struct finding_sink sink) {
    finding_log_read(&world->settled, DEFAULT_TENANT, sink);
    MAP_EACH (struct tenant, tenant, &world->tenants) {
        report_own(tenant, sink);
    }
    report_base_set(world, sink);
}
