/* What a client did wrong. */
#ifndef SERVER_RULES_FINDINGS_H
#define SERVER_RULES_FINDINGS_H

#include "util/map.h"

#include <stdbool.h>

enum rule {
    RULE_UNKNOWN_TASK,
    RULE_UNKNOWN_ROUTE,
    RULE_IGNORED_RETRY_AFTER,
    RULE_POLLED_AFTER_TERMINAL,
    RULE_GAVE_UP_EARLY,
    RULE_EXPECTATION,
    RULE_BAD_JOB_CONFIG, /* from here on, they give warnings */
    RULE_COUNT,
    FINDING_RULE_COUNT = RULE_BAD_JOB_CONFIG
};

extern const char *const finding_rule_names[RULE_COUNT];

struct finding {
    enum rule rule;
    const char *tenant, *task, *message; /* `task` may be NULL */
};

/* Where findings go. A finding lasts only for the call. */
struct finding_sink {
    void (*take)(void *context, const struct finding *finding);
    void *context;
};

/* The findings that cannot be worked out later from a task's counters. A repeated finding is kept
 * once, with a count. A zeroed log is empty. */
struct finding_log {
    struct map notes;
    uint64_t left_out[RULE_COUNT]; /* how many there was no room or memory to keep */
};

/* Without `has_room`, a finding that is new is only counted in `left_out`. */
void finding_log_add(struct finding_log *finding_log, const struct finding *finding, bool has_room);
/* Gives the sink each finding, then one for each rule that had some left out, under `tenant`. */
void finding_log_read(const struct finding_log *finding_log, const char *tenant,
                      struct finding_sink sink);
void finding_log_free(struct finding_log *finding_log);

#endif
