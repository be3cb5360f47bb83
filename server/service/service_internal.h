/* The inside of a service, shared by the files of this folder. */
#ifndef SERVER_SERVICE_SERVICE_INTERNAL_H
#define SERVER_SERVICE_SERVICE_INTERNAL_H

#include "server/service/operations.h"
#include "server/state/tasks.h"
#include "server/state/tenants.h"

struct service {
    struct state state;
    struct workers *workers;
    struct parsers *parsers;
    struct members *members; /* NULL without a ZooKeeper */
    atomic_bool is_stopping;
    bool keeps_secrets;
    struct map idle_connections; /* for the rules of conduct, on the HTTP thread */
    struct loader_paths paths;   /* in the service's own arena */
    struct diagnostics log;      /* only its listener is used */
};

static inline struct state *state_of(const struct call *call) { return &call->service->state; }

static inline bool is_for_base_set(const struct call *call) {
    return strcmp(call->tenant, ALL_TENANTS) == 0;
}

/* The tenant of the call's rows in the database. */
static inline const char *stored_name_of(const struct call *call) {
    return is_for_base_set(call) ? BASE_SET : call->tenant;
}

/* service.c */

/* tenant_view, for a call that has the turn but not the lock. It asserts the turn. */
const struct tenant *service_view_tenant(const struct call *call);
/* In the turn: finds a task, or reports that there is none. */
bool service_find_task(struct task *out, const struct call *call, const char *id);
/* These two report an error, and are false. The second needs the turn, and tells a crawler's item
 * from no task at all. */
bool service_fail_no_task(const struct call *call, const char *id);
bool service_fail_not_stored(const struct call *call, const char *id);

/* tenants.c */

/* With the lock: the call's tenant, made now if it is new. At the limit of live tenants, the
 * longest-idle one that has no changes gives way. NULL after an error. */
struct tenant *service_admit_tenant(const struct call *call);
/* The same for a call that has the turn but not the lock. */
struct tenant *service_get_tenant(const struct call *call);
/* With the lock: the same for a request that was refused, which must not take a live tenant's room,
 * so a new tenant is only provisional. NULL if there is no room even for that. */
struct tenant *service_admit_provisionally(const struct call *call);

/* reports.c */

/* With the lock: copies a tenant's findings, as it is about to go, if the state keeps them. With
 * its turn, this lets go of the lock now and then. */
void service_keep_findings(struct state *state, const struct tenant *tenant, bool has_turn);

/* events.c */

/* With the lock: appends the event of the call's operation, and has it judged with its effects.
 * `tenant` is the call's if that is live and was touched under this hold of the lock; else NULL. */
void service_append_event(const struct call *call, struct tenant *tenant);
/* These two need the turn. They add to the event of the call's operation or, if it has none, have
 * the effect judged now. Its text and name are copied; all else must last as long as the call. */
void service_note_effect(const struct call *call, struct effect effect);
void service_note_effect_on_task(const struct call *call, enum effect_kind kind,
                                 struct entry *task);

/* The work of the operations, in the turn. Each fills in the operation's `found`. */

/* new_tasks.c */
bool service_start_job(const struct call *call);

/* What a crawl's selector found on a page. */
struct links {
    const struct task *parent;
    const wds_status *status; /* the parent's */
    const char *base;         /* the page's <base href>, or NULL */
    wds_string_list values;
};

bool service_follow_links(const struct call *call, const struct links *links);

/* queries.c: a crawl or a scrape. It may set the operation to wait. */
bool service_query(const struct call *call);

#endif
