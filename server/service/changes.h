/* Changing what a tenant sees. Each change is stored whole before it shows, or not at all. */
#ifndef SERVER_SERVICE_CHANGES_H
#define SERVER_SERVICE_CHANGES_H

#include "server/state/state.h"
#include "util/buffer.h"
#include "util/text/span.h"

struct change {
    struct world *world;
    const char *tenant_name;
    struct diagnostics *diag;
    struct buffer outlines; /* pointers to those that are stored but do not show yet */
};

/* If this is true, change_end must follow. */
bool change_begin(struct change *change, struct world *world, const char *tenant,
                  struct diagnostics *diag);
bool change_put(struct change *change, const struct fixture *fixture);
/* If `keep`, commits; the fixtures then replace those of the same id, and their scripts restart. */
bool change_end(struct change *change, bool keep);

/* Stands in for a file's name when the text comes without one. */
#define POSTED_NAME "posted"

struct seeding {
    struct span text; /* in any fixture form */
    const char *name; /* for a sole task that has no Id */
    bool keep_secrets;
    bool only_name;     /* the text must be one task, with no Id or with `name` */
    struct buffer *ids; /* optional: gets each task's Id and a NUL */
};

bool tenant_seed(struct world *world, const char *tenant, const struct seeding *seeding,
                 struct diagnostics *diag);
bool tenant_remove_task(struct world *world, const char *tenant, const char *id,
                        struct diagnostics *diag);
/* Returns the tenant to the base set, and frees all that it held. */
bool tenant_reset(struct world *world, const char *tenant, struct diagnostics *diag);

#endif
