/* How far each tenant has come in the scripts of its stored tasks. These calls need the lock. */
#ifndef SERVER_STATE_PROGRESS_H
#define SERVER_STATE_PROGRESS_H

#include "server/state/state.h"

struct progress {
    struct map_link link; /* its key is the task's id */
    /* Held. After a change to the base set, it is out of date until the next request for that id.
     */
    struct entry *task;
    struct script_position position;
    struct task_history history;
};

/* NULL if the tenant has none in this very entry. */
struct progress *progress_find(const struct state *state, const struct tenant *tenant,
                               const struct entry *task);
/* The same, made now if it is new. The tenant must see the entry. NULL without memory. */
struct progress *progress_get(struct state *state, struct tenant *tenant, struct entry *task);
/* The task as the rules of conduct see it. `progress` may be NULL. */
struct task_view progress_view(const struct entry *task, struct progress *progress);
/* Restarts the script of this id, unless its progress is that of `current`, which may be NULL. It
 * may free the progress, so it also needs the turn. */
void progress_restart(struct state *state, struct tenant *tenant, const char *id,
                      struct entry *current);
/* For map_free, without the lock. */
void progress_free(void *record);

#endif
