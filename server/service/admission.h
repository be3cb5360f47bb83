/* Making a tenant live, within the limit of live tenants. */
#ifndef SERVER_SERVICE_ADMISSION_H
#define SERVER_SERVICE_ADMISSION_H

#include "server/service/service.h"

/* With the lock: the call's tenant, made now if it is new. At the limit, the longest-idle one that
 * has no changes gives way. NULL after an error. */
struct tenant *admission_get_tenant(const struct call *call);

#endif
