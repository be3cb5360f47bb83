/* The inside of a service, shared by the files of this folder. */
#ifndef SERVER_SERVICE_SERVICE_INTERNAL_H
#define SERVER_SERVICE_SERVICE_INTERNAL_H

#include "server/service/service.h"
#include "server/state/tasks.h"
#include "server/state/tenants.h"

struct service {
    struct state state;
    struct workers *workers;
    struct parsers *parsers;
    struct members *members; /* NULL without a ZooKeeper */
    atomic_bool is_stopping;
    bool keeps_secrets;
    struct loader_paths paths; /* in the service's own arena */
    bool was_reloaded;         /* on request, since the watcher last looked */
    struct diagnostics log;    /* only its listener is used */
    /* Held while a reset moves a tenant's findings, so that a report of all sees them once. Take it
     * before the state's lock. */
    pthread_mutex_t reset_mutex;
};

static inline struct state *state_of(const struct call *call) { return &call->service->state; }

static inline bool is_for_base_set(const struct call *call) {
    return strcmp(call->tenant, ALL_TENANTS) == 0;
}

/* The tenant of the call's rows in the database. */
static inline const char *stored_name_of(const struct call *call) {
    return is_for_base_set(call) ? BASE_SET : call->tenant;
}

/* tenant_view and admission_get_tenant, for a call that has the turn but not the lock. */
const struct tenant *service_view_tenant(const struct call *call);
struct tenant *service_get_tenant(const struct call *call);

/* With the lock: fills in the dates of an Http step's headers, by the tenant's clock. */
bool service_fill_dates(const struct call *call, const struct step *step);

/* progress_remark, for a call that does not have the lock. */
void service_remark(const struct call *call, const char *id, const char *remark);

/* In the turn: finds a task, or reports that there is none. */
bool service_find_task(struct task *out, const struct call *call, const char *id);
/* These two report an error, and are false. The second needs the turn, and tells a crawler's item
 * from no task at all. */
bool service_fail_no_task(const struct call *call, const char *id);
bool service_fail_not_stored(const struct call *call, const char *id);

#endif
