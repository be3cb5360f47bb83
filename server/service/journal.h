/* The journal of service requests. */
#ifndef SERVER_SERVICE_JOURNAL_H
#define SERVER_SERVICE_JOURNAL_H

#include "server/rules/findings.h"
#include "server/rules/outcome.h"
#include "server/service/service.h"

/* Notes an answered request, whose time it sets, and the finding about it unless that is NULL.
 * Returns a mark for it, or 0 if nothing was noted, as for a tenant that is not live. */
uint64_t service_note_request(const struct call *call, struct logged_request *request,
                              const struct finding *finding, bool makes_tenant);
/* The reply to that request was never sent. */
void service_note_unsent(const struct call *call, uint64_t mark);

/* In the turn: visits the tenant's requests, and returns how many more the journal has dropped.
 * `visit` must be quick, and must not call the service. */
uint64_t service_each_request(const struct call *call, bool newest_first,
                              void (*visit)(void *context, const struct logged_request *request),
                              void *context);

#endif
