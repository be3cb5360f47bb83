/* A request to the service, and what it got. */
#ifndef SERVER_RULES_OUTCOME_H
#define SERVER_RULES_OUTCOME_H

#include "contract/fixture.h"

struct outcome {
    const char *state; /* a static name, or NULL */
    const char *drop;  /* a static name, or NULL */
    int32_t step;      /* or NOT_SET */
    int16_t code;      /* 0 for a drop */
    bool was_cut;
    bool was_unsent; /* its client left during the delay */
};

/* It has no header, query or body, and so no credentials. */
struct logged_request {
    uint64_t number; /* ascends; it is also the request's trace id */
    wds_date time;   /* by its tenant's clock */
    const char *method, *path;
    const char *task; /* or NULL */
    struct outcome outcome;
};

enum { OUTCOME_TEXT_SIZE = 64 };
/* Such as "200 InProgress", "503" or "reset". Returns `text`. */
const char *outcome_text(char text[OUTCOME_TEXT_SIZE], const struct outcome *outcome);

#endif
