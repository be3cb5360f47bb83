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

/* Whether the same request will only get the same code again. */
static inline bool outcome_is_permanent_error(int code) {
    return code == 400 || code == 401 || code == 403 || code == 404 || code == 410;
}

/* Stands for a request before it has its number: it is the first of that connection to be answered
 * after the request of number `after`. A zeroed one stands for none. */
struct request_mark {
    uint64_t connection, after;
};

/* All of a request but its texts. */
struct request_facts {
    uint64_t number; /* ascends; it is also the request's trace id */
    uint64_t connection;
    wds_date time; /* by its tenant's clock */
    struct outcome outcome;
    uint32_t body_size; /* of the whole body */
    int16_t route_step; /* of a Route's script, or NOT_SET */
    bool is_poll, is_start;
};

struct logged_request {
    struct request_facts facts;
    const char *method, *path;
    const char *query, *task, *body; /* each may be NULL; only the start of the body */
    struct span headers;             /* a name, a value, and so on, each with its NUL */
};

/* Takes the next header off such a list. False at its end. */
bool outcome_next_header(struct span *headers, const char **name, const char **value);

enum { OUTCOME_TEXT_SIZE = 64 };
/* Such as "200 InProgress", "503" or "reset". Returns `text`. */
const char *outcome_text(char text[OUTCOME_TEXT_SIZE], const struct outcome *outcome);

#endif
