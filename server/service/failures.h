/* The tenants of failed tests, which are kept so that someone can look at them. */
#ifndef SERVER_SERVICE_FAILURES_H
#define SERVER_SERVICE_FAILURES_H

#include "server/service/service.h"

/* In the turn of ALL_TENANTS, for the tenant that the call names: marks it as failed, and calls
 * `run` in its turn. Then resets the oldest such tenant if there are over MAX_FAILED_TENANTS. */
bool service_keep_failure(const struct call *call, const char *message,
                          void (*run)(const struct call *call, void *context), void *context);

/* The message that the tenant was marked with, or NULL. */
const char *service_read_failure(const struct call *call);

/* Whether the server serves only one command, as under `wdsmock run`. */
bool service_is_temporary(const struct service *service);

#endif
