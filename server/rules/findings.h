/* What a client did wrong. Here a warning is a finding too, told apart by its rule. */
#ifndef SERVER_RULES_FINDINGS_H
#define SERVER_RULES_FINDINGS_H

#include "contract/rules.h"
#include "server/rules/outcome.h"
#include "util/map.h"

struct finding {
    enum rule rule;
    const char *tenant, *task, *message; /* `task` may be NULL */
    struct request_mark request;         /* one that shows it */
    bool is_pending;                     /* it is only something that the client has yet to do */
};

/* A suspicion is a warning that the client can still clear. */
enum suspicion_change {
    SUSPICION_RAISED,
    SUSPICION_WITHDRAWN,
    SUSPICION_REFUTED /* so that it cannot be raised again */
};

/* Where findings go. A finding lasts only for the call. */
struct finding_sink {
    void (*take)(void *context, const struct finding *finding);
    void *context;
    bool is_final; /* the client has ended, so what it has not done it never will */
    /* For the findings of finding_report. */
    struct request_mark request;
    bool is_pending;
};

static inline struct finding_sink finding_at(struct finding_sink sink,
                                             struct request_mark request) {
    sink.request = request;
    return sink;
}

/* The sink, for what the client has left undone. */
static inline struct finding_sink finding_undone(struct finding_sink sink) {
    sink.is_pending = !sink.is_final;
    return sink;
}

/* Gives the sink a finding that has no tenant or task yet. */
void finding_report(struct finding_sink sink, enum rule rule, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* The findings that cannot be worked out later from a task's counters. A repeated finding is kept
 * once, with a count and its first request. A zeroed log is empty. */
struct finding_log {
    struct map notes;
    size_t kept[2];                /* of them, by rule_is_warning */
    uint64_t left_out[RULE_COUNT]; /* how many there was no room or memory to keep */
};

/* Without `has_room`, a finding that is new is only counted in `left_out`. */
void finding_log_add(struct finding_log *finding_log, const struct finding *finding, bool has_room);
/* Gives the sink each finding, then one for each rule that had some left out, under `tenant`. */
void finding_log_read(const struct finding_log *finding_log, const char *tenant,
                      struct finding_sink sink);
void finding_log_free(struct finding_log *finding_log);

#endif
