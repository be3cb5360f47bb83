/* Loading a state from files and from its database, reading those files again, and freeing it. */
#ifndef SERVER_STATE_STARTUP_H
#define SERVER_STATE_STARTUP_H

#include "server/fixtures/loader.h"
#include "server/state/state.h"

struct startup_options {
    const char *db; /* or NULL */
    enum store_mode db_mode;
    bool has_builtins;
    const char *base_text; /* more built-in fixtures, or NULL */
    struct loader_paths paths;
    bool keeps_secrets, keeps_findings;
    void (*free_reply)(void *reply);
};

/* Loads every layer, or fails. Call startup_free_state either way. No other thread may use the
 * state meanwhile. */
bool startup_load_state(struct state *state, const struct startup_options *options,
                        struct diagnostics *diag);
void startup_free_state(struct state *state, struct diagnostics *diag);

/* Those of `all` that BASE_SITES or BASE_FIXTURES is read from. */
struct loader_paths startup_paths_of(enum base_layer level, struct loader_paths all);
/* Reads one of those two layers again, into `change`, which gets only what differs from the base
 * set: stored entries and removals. The base set must not change meanwhile. `options` needs no
 * `take`. */
bool startup_read_layer(struct base *change, struct state *state, enum base_layer level,
                        struct loader_paths all, const struct loader_options *options);

#endif
