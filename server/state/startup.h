/* Loading a state, and freeing it. No other thread may use it meanwhile. */
#ifndef SERVER_STATE_STARTUP_H
#define SERVER_STATE_STARTUP_H

#include "server/fixtures/loader.h"
#include "server/state/state.h"
#include "util/text/strings.h"

struct startup_options {
    const char *db; /* or NULL */
    enum store_mode db_mode;
    bool has_builtins;
    const char *base_text; /* more built-in fixtures, or NULL */
    struct loader_paths paths;
    bool keeps_secrets, keeps_findings;
    bool spills_to_disk; /* for fixtures that may not fit in memory, in place of `db` */
    void (*free_reply)(void *reply);
};

/* Loads every layer, or fails. Call startup_free_state either way. */
bool startup_load_state(struct state *state, const struct startup_options *options,
                        struct diagnostics *diag);
void startup_free_state(struct state *state, struct diagnostics *diag);

#endif
