/* A tenant as a whole: its clock, and its reset. */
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

#endif
