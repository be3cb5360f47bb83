/* A tenant as a whole: its admission, its clock and its reset. */
#ifndef SERVER_SERVICE_TENANTS_H
#define SERVER_SERVICE_TENANTS_H

#include "contract/wdscontract.h"
#include "server/service/service.h"

/* Notes that the tenant, if it is live, is not idle. */
void service_touch_tenant(const struct call *call);

struct clock_reading {
    wds_date now;
    bool is_frozen;
};

struct clock_reading service_read_clock(const struct call *call);
/* Freezes or thaws it, unless `frozen` is NULL, and then advances it. */
bool service_set_clock(const struct call *call, const bool *frozen, double advance_sec);

/* In the turn: returns the tenant to the base set, and frees all that it held. */
bool service_reset(const struct call *call);

enum tenant_choice { LIVE_TENANTS, PROVISIONAL_TENANTS_TOO };

/* Their names, oldest first. */
bool service_list_tenants(struct strings *out, const struct call *call, enum tenant_choice choice);

/* These two are for the turn of ALL_TENANTS, and stop at the first error. */
/* Calls `run` in the turn of each tenant that has been idle this long, oldest first. */
bool service_each_tenant(const struct call *call, double idle_sec,
                         void (*run)(const struct call *call, void *context), void *context);
bool service_reset_all(const struct call *call);

/* Set the first two members; the others start at zero. It must outlast the service's workers. */
struct sweep {
    struct service *service;
    double idle_sec;
    struct chore chore;
};

/* Starts to reset the tenants that have been idle that long, unless it is running already. */
void service_sweep(struct sweep *sweep);

#endif
