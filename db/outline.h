/* The part of a stored fixture that stays in memory: enough to move through its script and to list
 * it, without a query. */
#ifndef DB_OUTLINE_H
#define DB_OUTLINE_H

#include "contract/fixture.h"
#include "util/map.h"

struct outline_step {
    struct step_plan plan;
    int64_t key, last_key;
    struct cached_reply *replies; /* for the server's cache; the store never touches it */
    bool has_history;             /* IntermedResults is not null */
};

/* One allocation; free() releases it. */
struct outline {
    struct map_link link; /* its key is the fixture's id */
    struct store *store;
    int64_t key;
    const char *url;
    struct expectation expect;
    enum fixture_kind kind;
    bool removed, scripted;
    bool is_builtin, was_used; /* for the server; used is polled, or copied by a job */
    size_t step_count;
    struct outline_step steps[];
};

/* An outline of everything in `fixture` but its steps, which are left zeroed. NULL without memory.
 */
struct outline *outline_new(const struct fixture *fixture, struct store *store, int64_t key);

#endif
