#include "server/state/tenants.h"

#include "server/service/crawlers.h"
#include "server/stated_limits.h"
#include "util/text/unicode.h"

#include <stdlib.h>

bool check_tenant_name(const char *name, struct diagnostics *diag) {
    if (strlen(name) > MAX_TENANT_BYTES)
        return FAIL(diag, "a tenant's name is over the limit of %d bytes", MAX_TENANT_BYTES);
    return (*name && unicode_is_printable(name)) ||
           FAIL(diag, "a tenant's name must be UTF-8 without control characters, and not empty");
}

struct tenant *tenant_get(struct world *world, const char *name, struct diagnostics *diag) {
    struct tenant *tenant = map_find(&world->tenants, name);
    if (tenant)
        return tenant;
    bool is_full = world->tenants.count >= MAX_TENANTS;
    if (!is_full && (tenant = map_add_new(&world->tenants, name, sizeof *tenant)))
        tenant->serial = ++world->tenant_count;
    else if (diag && is_full)
        FAIL_AS(
            diag, CAUSE_CAPACITY,
            "the limit of %d live tenants is reached; free one with POST /t/{tenant}/_mock/reset",
            MAX_TENANTS);
    else if (diag)
        FAIL_NO_MEMORY(diag);
    return tenant;
}

const struct tenant *tenant_view(const struct world *world, const char *name) {
    static const struct tenant untouched;
    const struct tenant *tenant = map_find(&world->tenants, name);
    return tenant ? tenant : &untouched;
}

void tenant_free(struct world *world, struct tenant *tenant) {
    map_remove(&world->tenants, &tenant->link);
    map_free(&tenant->progress, free);
    crawlers_free(tenant);
    world->note_count -= tenant->finding_log.notes.count;
    finding_log_free(&tenant->finding_log);
    layer_free(world, &tenant->changes);
    free(tenant);
}

wds_date tenant_now(const struct world *world, const struct tenant *tenant) {
    return clock_read(&tenant->clock, state_now(world));
}

struct outline *tenant_find(const struct world *world, const struct tenant *tenant,
                            enum fixture_kind kind, const char *id) {
    struct outline *outline = map_find(&tenant->changes.of[kind], id);
    if (!outline)
        outline = map_find(&world->base.of[kind], id);
    return outline && !outline->removed ? outline : NULL;
}

struct outline *tenant_next(const struct world *world, const struct tenant *tenant,
                            enum fixture_kind kind, const struct outline *previous) {
    const struct map *own = &tenant->changes.of[kind];
    struct map_link *link = previous ? previous->link.next : world->base.of[kind].first;
    if (!previous || map_find(own, previous->link.key) != previous) {
        while (link && (map_find(own, link->key) || ((struct outline *)link)->removed))
            link = link->next;
        if (link)
            return (struct outline *)link;
        link = own->first;
    }
    while (link && ((struct outline *)link)->removed)
        link = link->next;
    return (struct outline *)link;
}

bool unknown_task(const char *tenant, const char *id, struct diagnostics *diag) {
    return FAIL_AS(diag, CAUSE_NOT_FOUND, "there is no task \"%.200s\" in tenant \"%s\"", id,
                   tenant);
}
