/* Making a tenant live, within the limit of live tenants. */
#ifndef SERVER_SERVICE_ADMISSION_H
#define SERVER_SERVICE_ADMISSION_H

#include "server/service/service.h"

/* With the lock: the call's tenant, made now if it is new. At the limit, the longest-idle one that
 * has no changes gives way. NULL after an error. */
struct tenant *admission_get_tenant(const struct call *call);
/* The same for a request that was refused, which must not take a live tenant's room: a new tenant
 * is only provisional. NULL if there is no room even for that. */
struct tenant *admission_get_any_tenant(const struct call *call);

#endif
