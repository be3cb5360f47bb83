/* What each tenant's polls have done to its stored tasks. Every call needs the lock. */
#ifndef SERVER_STATE_PROGRESS_H
#define SERVER_STATE_PROGRESS_H

#include "server/state/state.h"

struct progress {
    struct map_link link; /* its key is the task's id */
    /* Held. After a change to the base set, it is out of date until the next poll of that id. */
    struct entry *task;
    struct polling polling;
    struct buffer remarks; /* each with its NUL */
};

/* NULL if this very entry has not been polled. */
struct progress *progress_find(const struct tenant *tenant, const struct entry *task);
/* The same, made now if it is new. */
struct progress *progress_get(struct state *state, struct tenant *tenant, struct entry *task,
                              struct diagnostics *diag);
/* Restarts the script of this id, unless its progress is that of `current`, which may be NULL. What
 * the client did wrong is logged. What it left undone is forgiven, since a test may swap a script
 * half-way. If a job has only copied the same source again, the client is still bound by what it
 * was told. It may free the progress, so it also needs the turn. */
void progress_restart(struct state *state, struct tenant *tenant, const char *id,
                      struct entry *current);
/* Notes what the client missed of a job's task, for that job's tree. Each remark is kept once, and
 * only the first few. The task need not exist, and does not count as used. */
void progress_remark(struct state *state, struct tenant *tenant, const char *id,
                     const char *remark);
/* For map_free. */
void progress_free(void *record);

#endif
