/* The base set: what every tenant sees below its own changes. */
#ifndef SERVER_STATE_BASE_H
#define SERVER_STATE_BASE_H

#include "server/state/layer.h"

/* A higher level hides the same id in a lower one. */
enum base_level { BASE_BUILT_IN, BASE_SITES, BASE_FIXTURES, BASE_SEEDED, BASE_LEVELS };

/* A zeroed one is empty. A change to a base set is one too, in which an entry that is_removed takes
 * away that of its own level. */
struct base {
    struct layer levels[BASE_LEVELS];
    const struct base *incoming; /* a change that shows already, and is moving in */
};

/* NULL if there is none. */
struct entry *base_find(const struct base *base, enum fixture_kind kind, const char *id);
size_t base_count(const struct base *base);
void base_free(struct base *base);

#endif
