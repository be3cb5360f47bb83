/* The report on each tenant's conduct. */
#ifndef SERVER_SERVICE_REPORT_H
#define SERVER_SERVICE_REPORT_H

#include "server/state/state.h"

/* Keeps a finding that no counter would show later. */
void report_note(struct world *world, struct tenant *tenant, const struct finding *finding);
/* Keeps what the client did to a task that is about to be replaced. What it left undone is
 * forgiven, since a test may swap a script half-way. */
void report_settle_task(struct world *world, struct tenant *tenant,
                        const struct progress *progress);
/* Keeps the findings of a tenant that is about to be reset, if the world keeps such. */
void report_settle_tenant(struct world *world, const struct tenant *tenant);

/* A task of the base set that nobody has polled counts against the default tenant alone. */
void report_of_tenant(const struct world *world, const char *tenant, struct finding_sink sink);
void report_of_all(const struct world *world, struct finding_sink sink);

#endif
