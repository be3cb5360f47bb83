/* Whom and what a finding is about. On its way through a subject's sink, a finding gets its tenant
 * and task, and the job and URL of a started task. One that the task waives goes no further. Every
 * call needs the lock. */
#ifndef SERVER_STATE_SUBJECT_H
#define SERVER_STATE_SUBJECT_H

#include "server/state/state.h"

struct subject {
    const char *tenant;
    const char *id;           /* or NULL */
    const struct entry *task; /* NULL if the id is not that of a stored task */

    /* Where its findings go: to `next` or, if that is zeroed, into the log of `owner`. */
    struct finding_sink next;
    struct state *state;
    struct tenant *owner;
};

struct subject subject_for_sink(const char *tenant, const struct entry *task,
                                struct finding_sink next);
/* `task` may be NULL. */
struct subject subject_for_log(struct state *state, struct tenant *tenant,
                               const struct entry *task);
/* Makes it the tenant's task of this id, which may be NULL and need not exist. */
void subject_name_task(struct subject *subject, const struct state *state,
                       const struct tenant *tenant, const char *id);
/* It lasts as long as the subject. */
struct finding_sink subject_sink(struct subject *subject);

/* Logs a finding about the task that it names. */
void subject_log(struct state *state, struct tenant *tenant, const struct finding *finding);
/* A sink for the findings of a tenant that is going, if the state keeps them. */
struct finding_sink subject_keeper(struct state *state);

#endif
