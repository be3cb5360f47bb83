/* One request to the mocked service, and what came of it. The journal keeps events, the rules of
 * conduct judge them, and the graders read them. */
#ifndef SERVER_CONDUCT_EVENT_H
#define SERVER_CONDUCT_EVENT_H

#include "contract/fixture.h"

enum operation_kind {
    OPERATION_OTHER, /* a crawler's node, or a route that does not exist */
    OPERATION_READY,
    OPERATION_START,
    OPERATION_STATUS,
    OPERATION_CRAWL,
    OPERATION_SCRAPE,
    OPERATION_COUNT
};

/* Each is also the id of the Route fixture that scripts it. OPERATION_OTHER has NULL. */
extern const char *const event_operation_names[OPERATION_COUNT];

/* How the work ended, whatever a Route's script then made of the reply. */
enum outcome {
    OUTCOME_DONE,
    OUTCOME_SKIPPED,    /* a Route's script answered, and no work was done */
    OUTCOME_SCRIPTED,   /* the task's step is an Http or a Drop */
    OUTCOME_UNFINISHED, /* the task of a crawl or a scrape has not ended */
    OUTCOME_ABANDONED,  /* the client left while it waited for that */

    OUTCOME_FAILED, /* an error, but none of those below */
    OUTCOME_BAD_REQUEST,
    OUTCOME_NO_CREDENTIALS,
    OUTCOME_UNKNOWN_ROUTE,
    OUTCOME_UNKNOWN_TASK, /* or crawler */
    OUTCOME_NO_PAGE,      /* the task has ended without a page to crawl or scrape */
    OUTCOME_NO_SUCH_SITE
};

/* What a Route's script did to the reply. */
enum fault { FAULT_NONE, FAULT_REPLACED, FAULT_CUT };

enum { EVENT_SAMPLE_BYTES = 60 };

struct event {
    uint64_t number; /* ascends; it is also the request's trace id */
    uint64_t connection;
    wds_date time; /* by its tenant's clock */
    enum operation_kind operation;
    enum outcome outcome;
    enum fault fault;
    bool is_v3;               /* known only of a status and a start */
    bool only_looks;          /* as HEAD does: no script moves */
    int32_t step, route_step; /* of the task's script and of a Route's; or NOT_SET */

    /* The reply. */
    int16_t code;             /* 0 for a drop */
    uint32_t reply_size;      /* of its body; 0 for a plain status */
    uint32_t matches;         /* how many of its selectors found something */
    bool was_refused;         /* the reply is `error` */
    bool was_cut;             /* by the task's step or by a Route's */
    bool was_unsent;          /* the client left during the delay */
    const char *state, *drop; /* static names, or NULL */

    /* Each of these may be NULL. */
    const char *task, *url;
    const char *selectors; /* one a line */
    /* One a line: the start of each selector's first value, or the first tasks that a crawl gave.
     */
    const char *samples;
    const char *error;

    /* The request, as it was sent. */
    const char *method, *path;
    const char *query, *body; /* each may be NULL; only the start of the body */
    uint32_t body_size;       /* of the whole body */
    struct span headers;      /* a name, a value, and so on, each with its NUL */
};

static inline bool event_is_poll(const struct event *event) {
    return event->operation == OPERATION_STATUS && !event->only_looks;
}

/* A copy in one block of *size bytes, with any very long text cut. free() releases it. NULL without
 * memory. */
struct event *event_copy(const struct event *event, size_t *size);

enum { EVENT_REPLY_SIZE = 64 };
/* Such as "200 InProgress", "503" or "reset". Returns `text`. */
const char *event_describe_reply(char text[EVENT_REPLY_SIZE], const struct event *event);
/* The same for someone who would read "202 Created" as HTTP's own words. */
void event_explain_reply(struct buffer *out, const struct event *event);
/* Adds a line such as "GET /ready -> 200", with any step and error. */
void event_describe(struct buffer *out, const struct event *event);

/* Takes the next header off such a list. False at its end. */
bool event_next_header(struct span *headers, const char **name, const char **value);
/* The headers, with the lines of one that came several times joined. They are in `arena`, which
 * records any lack of memory. */
struct span event_join_headers(struct span headers, struct arena *arena);

#endif
