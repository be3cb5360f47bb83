/* Reports in short, for a person to look at. */
#ifndef SERVER_SERVICE_SURVEY_H
#define SERVER_SERVICE_SURVEY_H

#include "contract/fields.h"
#include "server/rules/findings.h"
#include "server/service/service.h"

enum gravity { GRAVITY_FINDING, GRAVITY_WARNING, GRAVITY_PENDING, GRAVITY_COUNT };

struct finding_sample {
    const char *task, *message; /* `task` may be NULL */
    struct request_mark mark;
    uint64_t request; /* that one's number; 0 if there is none, or the journal has dropped it */
};

struct finding_group {
    size_t count;
    struct list samples; /* the first few, as struct finding_sample */
};

struct tenant_survey {
    bool is_known;     /* some request has named the tenant since its last reset */
    uint64_t requests; /* to the service routes, with those that the journal has dropped */
    struct finding_group groups[GRAVITY_COUNT][RULE_COUNT];
};

/* In the turn. */
bool survey_tenant(struct tenant_survey *out, const struct call *call);

struct tenant_tally {
    const char *name;
    size_t counts[GRAVITY_COUNT];
};

/* In the turn of ALL_TENANTS: lists each as a struct tenant_tally, oldest first. */
bool survey_all_tenants(struct list *out, const struct call *call);

#endif
