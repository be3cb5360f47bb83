/* The cookie jar of each of a tenant's jobs. No jar is stored, since the job's tasks have every
 * cookie in their histories. Every call needs the turn. */
#ifndef SERVER_STATE_JOB_JARS_H
#define SERVER_STATE_JOB_JARS_H

#include "server/rules/cookie_jar.h"
#include "server/state/state.h"

struct job_jar {
    struct map_link link; /* its key is the job's name */
    struct cookie_jar cookies;
    wds_date since; /* by the tenant's clock */
};

/* These two give a jar that is the caller's, or NULL after an error. */
struct job_jar *job_jar_new(const char *job, wds_date now, struct diagnostics *diag);
/* What the job has now. If the tenant holds no jar for it, as after a restart or in a loaded
 * export, the jar is filled from the job's tasks. */
struct job_jar *job_jar_copy(const struct state *state, const struct tenant *tenant,
                             const char *job, wds_date now, struct diagnostics *diag);
/* NULL is allowed. */
void job_jar_free(void *jar);

/* Takes over the jar, in place of any that its job had. */
void job_jar_keep(struct tenant *tenant, struct job_jar *jar);
void job_jar_forget(struct tenant *tenant, const char *job);

#endif
