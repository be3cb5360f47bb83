/* Adding fixtures to a tenant or, in the turn of ALL_TENANTS, to the base set. It needs the turn,
 * and is all or nothing. */
#ifndef SERVER_SERVICE_SEED_H
#define SERVER_SERVICE_SEED_H

#include "server/service/service.h"
#include "util/text/span.h"

/* Stands in for a file's name when the text comes without one. */
#define POSTED_NAME "posted"

struct seeding {
    struct span text; /* in any fixture form */
    const char *name; /* for a sole task that has no Id */
    bool keep_secrets, is_yaml;
    bool only_name;     /* the text must be one task, with no Id or with `name` */
    struct buffer *ids; /* optional: gets each task's Id and a NUL */
    size_t *counts;     /* optional: KIND_COUNT of them, for the fixtures of each kind */
};

bool service_seed(const struct call *call, const struct seeding *seeding);

#endif
