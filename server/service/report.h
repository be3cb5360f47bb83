/* The report on each tenant's conduct, warnings included. A sink must be quick, and must not call
 * the service. */
#ifndef SERVER_SERVICE_REPORT_H
#define SERVER_SERVICE_REPORT_H

#include "server/rules/findings.h"
#include "server/service/service.h"

/* In the turn. A task of the base set that nobody has used counts against the default tenant. */
void service_report(const struct call *call, struct finding_sink sink);
/* Adds a finding to the tenant's report. Its request is the call's. */
void service_log_finding(const struct call *call, struct finding finding);
/* Raises or clears a warning about a tenant that is live. `key` tells it from the others, and its
 * request is the call's. */
void service_suspect(const struct call *call, const char *key, enum suspicion_change change,
                     struct finding warning);
/* The findings of every tenant, and of those that were reset if the service keeps their findings.
 * It waits for each one's turn, so it is not for the HTTP thread or a worker. */
bool service_report_all(const struct call *call, struct finding_sink sink);

#endif
