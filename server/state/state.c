#include "server/state/state.h"

#include "server/fixtures/loader.h"
#include "server/state/tenants.h"
#include "server/stated_limits.h"

#include <stdlib.h>
#include <time.h>

enum { HIDDEN_TASKS_NAMED = 10 };

static int64_t ticks_of(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * WDS_TICKS_PER_SEC + now.tv_nsec / 100;
}

wds_date state_now(const struct world *world) {
    return world->date_of_boot + ticks_of(CLOCK_MONOTONIC);
}

void layer_remove(struct world *world, struct layer *layer, struct outline *outline) {
    map_remove(&layer->of[outline->kind], &outline->link);
    reply_cache_forget(&world->cache, outline);
    free(outline);
}

void layer_put(struct world *world, struct layer *layer, struct outline *outline) {
    struct outline *hidden = map_find(&layer->of[outline->kind], outline->link.key);
    if (hidden)
        layer_remove(world, layer, hidden);
    map_add(&layer->of[outline->kind], &outline->link);
}

void layer_free(struct world *world, struct layer *layer) {
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        MAP_EACH (struct outline, outline, &layer->of[kind]) {
            reply_cache_forget(&world->cache, outline);
        }
        map_free(&layer->of[kind], free);
    }
}

struct opening {
    struct world *world;
    const struct state_options *options;
    struct diagnostics *diag;
    bool in_builtins;
    size_t hidden_count;
};

static bool take_fixture(void *context, const struct fixture *fixture) {
    struct opening *opening = context;
    struct outline *outline;
    if (!store_put(opening->world->memory, BASE_SET, fixture, &outline, opening->diag))
        return false;
    outline->is_builtin = opening->in_builtins;
    layer_put(opening->world, &opening->world->base, outline);
    return true;
}

static bool load_fixtures(struct opening *opening) {
    const struct state_options *options = opening->options;
    struct loader_options load = {take_fixture, opening, opening->diag,
                                  .keep_secrets = options->keep_secrets};
    if (!store_begin(opening->world->memory, opening->diag))
        return false;
    opening->in_builtins = true;
    bool ok = !options->builtins || loader_read_builtins(&load);
    opening->in_builtins = false;
    for (size_t i = 0; ok && i < options->fixtures.count; i++)
        ok = loader_read_path(&load, options->fixtures.items[i]);
    return store_end(opening->world->memory, ok, opening->diag);
}

bool world_extend_base(struct world *world, struct span text, struct diagnostics *diag) {
    struct opening opening = {.world = world, .diag = diag};
    struct loader_options load = {take_fixture, &opening, .diag = diag};
    return store_begin(world->memory, diag) &&
           store_end(world->memory, loader_read_text(&load, text, NULL), diag);
}

static bool take_stored(void *context, const char *tenant_name, struct outline *outline) {
    struct opening *opening = context;
    struct world *world = opening->world;
    if (strcmp(tenant_name, BASE_SET) == 0) {
        const struct outline *hidden = map_find(&world->base.of[outline->kind], outline->link.key);
        if (hidden && !hidden->is_builtin && ++opening->hidden_count <= HIDDEN_TASKS_NAMED)
            diagnostics_warn(opening->diag, "\"%.80s\" in %s hides the one from --fixtures",
                             outline->link.key, opening->options->db);
        layer_put(world, &world->base, outline);
        return true;
    }
    struct tenant *tenant = tenant_get(world, tenant_name, opening->diag);
    if (tenant)
        layer_put(world, &tenant->changes, outline);
    else
        free(outline);
    return tenant != NULL;
}

bool state_open(struct world *world, const struct state_options *options,
                struct diagnostics *diag) {
    *world = (struct world){.keeps_findings = options->keep_findings,
                            .date_of_boot = WDS_UNIX_EPOCH + ticks_of(CLOCK_REALTIME) -
                                            ticks_of(CLOCK_MONOTONIC)};
    reply_cache_init(&world->cache, MAX_CACHE_BYTES, options->release_reply);
    struct opening opening = {world, options, diag, false, 0};
    /* Fixtures first, so that a bad one leaves no new database file behind. */
    if (!store_open(&world->memory, NULL, options->spill_to_disk ? STORE_SCRATCH : STORE_MEMORY,
                    diag) ||
        !load_fixtures(&opening))
        return false;
    if (!options->db) {
        world->record = world->memory;
        return true;
    }
    if (!store_open(&world->record, options->db, options->db_mode, diag) ||
        !store_each_outline(world->record, take_stored, &opening, diag))
        return false;
    if (opening.hidden_count > HIDDEN_TASKS_NAMED)
        diagnostics_warn(diag, "%zu more in %s hide those from --fixtures",
                         opening.hidden_count - HIDDEN_TASKS_NAMED, options->db);
    return true;
}

void state_close(struct world *world) {
    MAP_EACH (struct tenant, tenant, &world->tenants) {
        tenant_free(world, tenant);
    }
    map_free(&world->tenants, NULL);
    layer_free(world, &world->base);
    journal_free(&world->journal);
    finding_log_free(&world->settled);
    if (world->record != world->memory)
        store_close(world->record);
    store_close(world->memory);
}
