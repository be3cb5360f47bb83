/* Reading, removing and adding a tenant's fixtures. Every call needs the turn. */
#ifndef SERVER_SERVICE_FIXTURES_H
#define SERVER_SERVICE_FIXTURES_H

#include "server/service/service.h"
#include "util/text/span.h"

/* A page's id may be spelled in any way that its "Page" may. */
bool service_read_fixture(struct fixture *out, const struct call *call, enum fixture_kind kind,
                          const char *id);
/* One of the base set is only hidden from the tenant. In the turn of ALL_TENANTS, this removes one
 * that was seeded into the base set. */
bool service_remove_fixture(const struct call *call, enum fixture_kind kind, const char *id);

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

/* All or nothing. In the turn of ALL_TENANTS, it adds them to the base set. */
bool service_seed(const struct call *call, const struct seeding *seeding);

#endif
