/* What each tenant's client did: its events, and the report on its conduct. A sink must be quick,
 * and must not call the service. */
#ifndef SERVER_SERVICE_REPORTS_H
#define SERVER_SERVICE_REPORTS_H

#include "server/conduct/coverage.h"
#include "server/conduct/event.h"
#include "server/conduct/findings.h"
#include "server/service/service.h"

/* In the turn. A task of the base set that nobody has used counts against the default tenant. */
void service_report(const struct call *call, struct finding_sink sink);
/* In the turn of ALL_TENANTS: the findings of every tenant, and of those that were reset if the
 * service keeps their findings. Polls wait for it. */
void service_report_all(const struct call *call, struct finding_sink sink);

/* A copy of the tenant's coverage, as coverage_add makes it. For ALL_TENANTS it is the sum over the
 * tenants that service_report_all has. */
void service_read_coverage(struct map *out, struct service *service, const char *tenant_name);

struct journal_summary {
    bool is_known;          /* some request has named the tenant since its last reset */
    uint64_t requests;      /* to the mocked service, with those that the journal has dropped */
    uint64_t oldest_number; /* of the events that it still holds; 0 if it holds none */
    wds_date server_started;
    bool was_restored; /* from --db, so it may have had requests before that */
};

struct journal_summary service_summarise_journal(const struct call *call);

struct event_filter {
    const char *task;       /* or NULL */
    uint64_t after, before; /* events' numbers; 0 for no bound */
    bool newest_first;
};

/* In the turn: visits the tenant's events until `visit` is false. *dropped is how many more the
 * journal no longer holds. A header that came several times is given once. Nothing is masked. */
bool service_each_event(uint64_t *dropped, const struct call *call, struct event_filter filter,
                        bool (*visit)(void *context, const struct event *event), void *context);

#endif
