/* Reading --site or --fixtures again, as a change to the base set. That must not change meanwhile.
 */
#ifndef SERVER_STATE_REREADING_H
#define SERVER_STATE_REREADING_H

#include "server/fixtures/loader.h"
#include "server/state/state.h"

/* Set the first two members; the rest starts at zero. */
struct rereading {
    struct state *state;
    struct loader_options loader; /* all but `take` and `context` */
    struct base change;           /* only what differs; the caller frees it */
    size_t added, changed, removed;
    enum base_level level; /* that is being read */
};

/* `level` is BASE_SITES or BASE_FIXTURES. */
bool rereading_add(struct rereading *rereading, enum base_level level, struct strings paths);

#endif
