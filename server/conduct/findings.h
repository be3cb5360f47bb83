/* The one record of something that a client did wrong or missed, and the store of such records. */
#ifndef SERVER_CONDUCT_FINDINGS_H
#define SERVER_CONDUCT_FINDINGS_H

#include "contract/fixture.h"
#include "server/rules/script.h"
#include "util/map.h"

enum severity {
    SEVERITY_FINDING,
    SEVERITY_WARNING,
    SEVERITY_REMARK, /* no fault, but a job's tree shows it beside the task */
    SEVERITY_COUNT
};

struct finding {
    enum severity severity;
    enum rule rule;                      /* a remark has none */
    bool is_pending;                     /* it is only something that the client has yet to do */
    const char *tenant, *task, *message; /* `task` may be NULL */
    uint64_t request;                    /* the number of a request that shows it, or 0 */
};

/* A task, as the rules see it. Of one that is not stored, they see at most its id. */
struct task_view {
    const char *id, *url, *job;
    const struct script *script;
    struct task_history *history; /* or NULL */
    size_t step;                  /* the one that answered last */
    bool was_used;                /* polled, crawled, scraped or copied, by any tenant */
    bool was_announced;           /* its client got the reply to the start that made it */
    bool is_from_earlier_run;     /* of the server */
};

/* Where findings go. A finding lasts only for the call. */
struct finding_sink {
    void (*take)(const struct finding_sink *sink, const struct finding *finding);
    void *context;
    const char *tenant;
    bool is_final; /* the client has ended, so what it has not done it never will */

    /* The rules set these, for the findings that they are about to report. */
    const struct task_view *task; /* or NULL */
    uint64_t request;
    bool is_undone;
    const char *key; /* in a store: by which they can be withdrawn; or NULL */
};

/* Gives the sink a finding, with the job and URL of a started task. False if the task waives it. */
bool finding_report(struct finding_sink sink, enum rule rule, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Copies the text. One that does not fit loses its middle and gains a digest, so that it can still
 * be told from others. Returns `out`, whose size is at least 32. */
const char *finding_abridge(char *out, size_t size, const char *text);

/* What all stores of a server hold, for its limits. It starts zeroed. */
struct finding_totals {
    size_t kept[SEVERITY_COUNT];
    size_t counters; /* of failed requests and selectors */
};

/* Set the first three members; the others start at zero. A finding that is repeated is kept once,
 * with a count and its first request. Past a limit, it is only counted. */
struct finding_store {
    const char *tenant;
    size_t limit; /* of its findings, and of its warnings */
    struct finding_totals *totals;

    struct map kept[SEVERITY_COUNT];
    uint64_t left_out[RULE_COUNT];
};

/* A sink that keeps its findings in the store. */
struct finding_sink finding_store_sink(struct finding_store *store);
/* Removes those that were kept under this key. */
void finding_store_withdraw(struct finding_store *store, enum severity severity, const char *key);
/* Gives the sink each finding and warning, and then one for each rule that had some left out. */
void finding_store_read(const struct finding_store *store, struct finding_sink sink);
void finding_store_free(struct finding_store *store);

/* Keeps each of a task's remarks once, and only the first few. */
void finding_store_add_remark(struct finding_store *store, const char *task, const char *remark);
/* A task's remarks, one a line; NULL if it has none. */
const char *finding_store_remarks(const struct finding_store *store, const char *task);

#endif
