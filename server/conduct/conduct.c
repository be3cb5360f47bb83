/* Takes each event and effect to the rules. */
#include "server/conduct/rules.h"

#include <stdlib.h>

void conduct_init(struct conduct *conduct, const char *tenant, struct finding_totals *totals) {
    *conduct = (struct conduct){
        .findings = {.tenant = tenant, .limit = MAX_TENANT_FINDINGS, .totals = totals}};
}

void conduct_leave_totals(struct conduct *conduct) {
    struct finding_totals *totals = conduct->findings.totals;
    for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++)
        totals->kept[severity] -= conduct->findings.kept[severity].count;
    totals->counters -= conduct->failed_requests.count + conduct->selectors.count;
}

void conduct_free(struct conduct *conduct) {
    finding_store_free(&conduct->findings);
    map_free(&conduct->failed_requests, free);
    map_free(&conduct->selectors, free);
}

void conduct_observe(struct observation *seen) {
    polls_observe(seen);
    requests_observe(seen);
    pages_observe(seen);
}

void conduct_observe_effect(struct observation *seen, const struct effect *effect) {
    starts_observe_effect(seen, effect);
    pages_observe_effect(seen, effect);
    coverage_observe_effect(seen, effect);
    batches_observe_effect(seen, effect);
}

void conduct_observe_disconnect(struct observation *seen) {
    polls_observe_disconnect(seen);
    requests_observe_disconnect(seen);
    pages_observe_disconnect(seen);
}
