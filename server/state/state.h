/* Everything that one server knows: the layers of fixtures, and each tenant's view of them. Nothing
 * here knows HTTP or SQL. A world is for one thread at a time. */
#ifndef SERVER_STATE_STATE_H
#define SERVER_STATE_STATE_H

#include "db/store.h"
#include "server/rules/clock.h"
#include "server/rules/conduct.h"
#include "server/state/journal.h"
#include "server/state/reply_cache.h"
#include "util/text/span.h"

#define DEFAULT_TENANT "default"

/* Outlines by kind and id, in load order. */
struct layer {
    struct map of[KIND_COUNT];
};

struct progress {
    struct map_link link;
    struct outline *task;
    struct polling polling;
};

struct tenant {
    struct map_link link;
    uint64_t serial; /* marks its journal entries; a reset tenant gets a new one */
    uint64_t request_count;
    struct layer changes;
    struct map progress, crawlers;
    struct clock clock;
    struct finding_log finding_log;
};

struct world {
    struct store *memory; /* built-ins and --fixtures */
    struct store *record; /* seeded rows and tenants' changes: the --db file, else `memory` */
    struct layer base;
    struct map tenants;
    struct reply_cache cache;
    struct journal journal;
    uint64_t tenant_count, request_count; /* ever */
    wds_date date_of_boot;

    bool keeps_findings;
    struct finding_log settled; /* the findings of tenants that were reset, if it keeps them */
    size_t note_count;          /* in all notebooks */
};

/* One request or library call. What it is given lives in `arena`. */
struct call {
    struct world *world;
    const char *tenant;
    struct arena *arena;
    struct diagnostics *diag;
};

struct state_options {
    const char *db; /* or NULL */
    enum store_mode db_mode;
    struct strings fixtures;
    bool builtins, keep_secrets, keep_findings;
    bool spill_to_disk; /* for fixtures that may not fit in memory */
    void (*release_reply)(void *reply);
};

/* Loads every layer, or nothing. Call state_close either way. */
bool state_open(struct world *world, const struct state_options *options, struct diagnostics *diag);
/* Adds fixtures to the base set of a world that has not been polled yet. */
bool world_extend_base(struct world *world, struct span text, struct diagnostics *diag);
void state_close(struct world *world);

/* The real time. It never goes back. */
wds_date state_now(const struct world *world);

/* Takes over the outline, and frees the one that it hides in this layer. */
void layer_put(struct world *world, struct layer *layer, struct outline *outline);
void layer_remove(struct world *world, struct layer *layer, struct outline *outline);
void layer_free(struct world *world, struct layer *layer);

#endif
