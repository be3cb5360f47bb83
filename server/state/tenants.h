/* Tenants, what each one sees, which is its own changes over the base set, and its jobs' cookies.
 */
#ifndef SERVER_STATE_TENANTS_H
#define SERVER_STATE_TENANTS_H

#include "server/rules/cookie_jar.h"
#include "server/state/state.h"
#include "server/web/page.h"

/* These need the lock. A tenant lasts while the caller has that or its turn. */

/* The tenant, made now if it is new. NULL without memory. */
struct tenant *tenant_get(struct state *state, const char *name, struct diagnostics *diag);
/* The tenant, noted as used just now; NULL if there is none of that name. */
struct tenant *tenant_touch(struct state *state, const char *name);
void tenant_set_provisional(struct state *state, struct tenant *tenant, bool is_provisional);
/* The next in order of idleness after `tenant`, or the longest idle if that is NULL; or NULL. */
struct tenant *tenant_next_idle(const struct state *state, const struct tenant *tenant);
/* For looking only: an unknown name gives an empty tenant, and takes no memory. */
const struct tenant *tenant_view(const struct state *state, const char *name);
/* Frees its name for a new tenant. The caller must then free it. */
void tenant_detach(struct state *state, struct tenant *tenant);
wds_date tenant_now(const struct state *state, const struct tenant *tenant);
/* When it was last touched. That spares a poll a second look at the system's clock. */
struct moment tenant_moment_of_use(const struct tenant *tenant);

/* For one that is detached. It may take long, and needs no lock. */
void tenant_free(void *tenant);

/* With the lock or the turn. NULL if there is none, or the tenant has removed it. */
struct entry *tenant_find(const struct state *state, const struct tenant *tenant,
                          enum fixture_kind kind, const char *id);

/* What decides which Route takes a request. */
struct route_request {
    const char *name;
    struct strings urls; /* at least one, which may be empty */
    struct list selections;
};

/* With the lock: the last-loaded Route that fits, the tenant's own first; or NULL. */
struct entry *tenant_find_route(const struct state *state, const struct tenant *tenant,
                                const struct route_request *request);

/* These need the turn. */

/* The last-loaded Match that fits, the tenant's own first; or NULL. */
struct entry *tenant_find_match(const struct state *state, const struct tenant *tenant,
                                const char *url);
/* Of the hosts that it sees pages of, the one that `host` most likely means; NULL if none is near.
 */
const char *tenant_nearest_host(const struct state *state, const struct tenant *tenant,
                                const char *host);
/* Visits every fixture that the tenant sees, in load order, until `visit` is false. */
bool tenant_each_entry(const struct state *state, const struct tenant *tenant,
                       bool (*visit)(void *context, struct entry *entry), void *context);

/* A tenant's pages as a struct site, in which a page is a struct entry. */
struct tenant_site {
    struct site site;
    const struct state *state;
    const struct tenant *tenant;
};

/* `out` must stay where it is. */
void tenant_site_init(struct tenant_site *out, const struct state *state,
                      const struct tenant *tenant);

/* A job's cookies. No jar is stored, since the job's tasks have every cookie in their histories. */
struct job_jar {
    struct map_link link; /* its key is the job's name */
    struct cookie_jar cookies;
    wds_date since; /* by the tenant's clock */
};

/* These two give a jar that is the caller's, or NULL after an error. */
struct job_jar *tenant_new_jar(const char *job, wds_date now, struct diagnostics *diag);
/* What the job has now. If the tenant holds no jar for it, as after a restart or in a loaded
 * export, the jar is filled from the job's tasks. */
struct job_jar *tenant_copy_jar(const struct state *state, const struct tenant *tenant,
                                const char *job, wds_date now, struct diagnostics *diag);
/* NULL is allowed. */
void tenant_free_jar(void *jar);

/* Takes over the jar, in place of any that its job had. */
void tenant_keep_jar(struct tenant *tenant, struct job_jar *jar);
void tenant_forget_jar(struct tenant *tenant, const char *job);

#endif
