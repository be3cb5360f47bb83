/* Resetting many tenants: all of them, or those that have been idle too long. */
#ifndef SERVER_SERVICE_SWEEP_H
#define SERVER_SERVICE_SWEEP_H

#include "server/service/service.h"

/* In the turn of ALL_TENANTS. It stops at the first that cannot be reset. */
bool sweep_all_tenants(const struct call *call);

/* Set the first two members; the others start at zero. It must outlast the service's workers. */
struct sweep {
    struct service *service;
    double idle_sec;
    struct chore chore;
};

/* Starts to reset the tenants that have been idle that long, unless it is running already. */
void sweep_idle_tenants(struct sweep *sweep);

#endif
