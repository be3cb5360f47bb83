#include "server/service/changes.h"

#include "server/fixtures/loader.h"
#include "server/service/crawlers.h"
#include "server/service/polls.h"
#include "server/service/report.h"
#include "server/state/tenants.h"

#include <stdlib.h>

bool change_begin(struct change *change, struct world *world, const char *tenant,
                  struct diagnostics *diag) {
    *change = (struct change){world, tenant, diag, {0}};
    return store_begin(world->record, diag);
}

bool change_put(struct change *change, const struct fixture *fixture) {
    struct outline *outline;
    if (!buffer_reserve(&change->outlines, sizeof(void *)))
        return FAIL_NO_MEMORY(change->diag);
    if (!store_put(change->world->record, change->tenant_name, fixture, &outline, change->diag))
        return false;
    buffer_append(&change->outlines, &outline, sizeof(void *));
    return true;
}

bool change_end(struct change *change, bool keep) {
    struct world *world = change->world;
    struct tenant *tenant = keep ? tenant_get(world, change->tenant_name, change->diag) : NULL;
    bool stored = store_end(world->record, tenant != NULL, change->diag) && tenant;
    /* Nothing below can fail, so memory and database never disagree. */
    struct outline **outlines = (void *)change->outlines.data;
    for (size_t i = 0; i < change->outlines.size / sizeof(void *); i++) {
        if (!stored) {
            free(outlines[i]);
            continue;
        }
        if (outlines[i]->kind == KIND_TASK)
            progress_forget(world, tenant, outlines[i]->link.key);
        else if (outlines[i]->kind == KIND_CRAWLER)
            crawler_forget(tenant, outlines[i]->link.key);
        layer_put(world, &tenant->changes, outlines[i]);
    }
    buffer_free(&change->outlines);
    return stored;
}

struct seeder {
    struct change change;
    const struct seeding *seeding;
};

static bool take_seeded(void *context, const struct fixture *fixture) {
    struct seeder *seeder = context;
    const struct seeding *seeding = seeder->seeding;
    if (seeding->only_name &&
        (fixture->kind != KIND_TASK || strcmp(fixture->id, seeding->name) != 0))
        return FAIL(seeder->change.diag, "\"%.80s\" is not the task in the URL, \"%.80s\"",
                    fixture->id, seeding->name);
    if (seeding->ids && fixture->kind == KIND_TASK) {
        buffer_append(seeding->ids, fixture->id, strlen(fixture->id) + 1);
        if (seeding->ids->failed)
            return FAIL_NO_MEMORY(seeder->change.diag);
    }
    return change_put(&seeder->change, fixture);
}

bool tenant_seed(struct world *world, const char *tenant, const struct seeding *seeding,
                 struct diagnostics *diag) {
    struct seeder seeder = {.seeding = seeding};
    struct loader_options load = {take_seeded, &seeder, diag,
                                  .keep_secrets = seeding->keep_secrets};
    if (!change_begin(&seeder.change, world, tenant, diag))
        return false;
    bool ok = loader_read_text(&load, seeding->text, seeding->name);
    if (ok && seeding->only_name && seeder.change.outlines.size == 0)
        ok = FAIL(diag, "the body holds no task");
    return change_end(&seeder.change, ok);
}

bool tenant_remove_task(struct world *world, const char *tenant, const char *id,
                        struct diagnostics *diag) {
    if (!tenant_find(world, tenant_view(world, tenant), KIND_TASK, id))
        return unknown_task(tenant, id, diag);
    if (map_find(&world->base.of[KIND_TASK], id)) {
        struct change change;
        struct fixture removal = {
            .kind = KIND_TASK, .removed = true, .id = id, .expect = NO_EXPECTATION};
        return change_begin(&change, world, tenant, diag) &&
               change_end(&change, change_put(&change, &removal));
    }
    /* There is nothing to hide, so the task leaves no trace. */
    if (!store_begin(world->record, diag) ||
        !store_end(world->record, store_delete(world->record, tenant, KIND_TASK, id, diag), diag))
        return false;
    struct tenant *owner = map_find(&world->tenants, tenant);
    progress_forget(world, owner, id);
    layer_remove(world, &owner->changes, map_find(&owner->changes.of[KIND_TASK], id));
    return true;
}

static bool has_changes(const struct tenant *tenant) {
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        if (tenant->changes.of[kind].count)
            return true;
    return false;
}

bool tenant_reset(struct world *world, const char *tenant, struct diagnostics *diag) {
    struct tenant *found = map_find(&world->tenants, tenant);
    if (!found)
        return true;
    if (has_changes(found) &&
        !(store_begin(world->record, diag) &&
          store_end(world->record, store_delete_tenant(world->record, tenant, diag), diag)))
        return false;
    report_settle_tenant(world, found);
    tenant_free(world, found);
    return true;
}
