/* What each tenant's polls have done to its stored tasks, and the findings that are kept when
 * those counters go. Every call needs the lock. */
#ifndef SERVER_STATE_PROGRESS_H
#define SERVER_STATE_PROGRESS_H

#include "server/state/state.h"

struct progress {
    struct map_link link; /* its key is the task's id */
    const struct entry *task;
    struct polling polling;
};

/* NULL if this very entry has not been polled. */
struct progress *progress_find(const struct tenant *tenant, const struct entry *task);
/* The same, made now if it is new. */
struct progress *progress_get(struct state *state, struct tenant *tenant, struct entry *task,
                              struct diagnostics *diag);
/* Restarts the script of this id, unless its progress is that of `current`, which may be NULL. What
 * the client did wrong is logged. What it left undone is forgiven, since a test may swap a script
 * half-way. */
void progress_restart(struct state *state, struct tenant *tenant, const char *id,
                      const struct entry *current);

/* Adds a finding to a log. Past `limit` in it, or past the server's limit, it is only counted. */
void progress_log_finding(struct state *state, struct finding_log *log, size_t limit,
                          const struct finding *finding);
/* A sink for the findings of a tenant that is going, if the state keeps them. */
struct finding_sink progress_keeper(struct state *state);
/* As progress_report, for a tenant that has no changes. It holds on to the lock. */
void progress_report_unchanged(const struct tenant *tenant, struct finding_sink sink);

/* These two also need the turn, and let go of the lock now and then. */
/* All findings about the tenant's own polls and tasks. */
void progress_report(struct state *state, const struct tenant *tenant, struct finding_sink sink);
/* The tasks of the base set that `tenant`, whose name is `name`, sees and nobody has used. */
void progress_report_base_set(struct state *state, const struct tenant *tenant, const char *name,
                              struct finding_sink sink);

#endif
