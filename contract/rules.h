/* The rules of a client's conduct. A fixture names those that it waives. */
#ifndef CONTRACT_RULES_H
#define CONTRACT_RULES_H

#include "util/text/span.h"

#include <stdint.h>

enum rule {
    RULE_UNKNOWN_TASK,
    RULE_UNKNOWN_ROUTE,
    RULE_IGNORED_RETRY_AFTER,
    RULE_POLLED_AFTER_TERMINAL,
    RULE_GAVE_UP_EARLY,
    RULE_EXPECTATION,
    RULE_BAD_TASK_DOCUMENT,
    RULE_LOST_ITEMS,
    RULE_NO_SUCH_SITE,
    RULE_HOT_LOOP, /* from here on, they give warnings */
    RULE_RESTARTED_JOB,
    RULE_NEVER_POLLED,
    RULE_RETRIED_PERMANENT_ERROR,
    RULE_BAD_REQUEST,
    RULE_BAD_JOB_CONFIG,
    RULE_LEAKED_CONNECTIONS,
    RULE_SELECTOR_MATCHED_NOTHING,
    RULE_MISNUMBERED_BATCH,
    RULE_CONTINUED_JOB,
    RULE_BLOCKED_BY_SETTING,
    RULE_COUNT
};

extern const char *const rule_names[RULE_COUNT];

static inline bool rule_is_warning(enum rule rule) { return rule >= RULE_HOT_LOOP; }

typedef uint32_t rule_set;
#define RULE_BIT(rule) ((rule_set)1 << (rule))
#define ALL_RULES (RULE_BIT(RULE_COUNT) - 1)
#define ALL_WARNINGS (ALL_RULES & ~(RULE_BIT(RULE_HOT_LOOP) - 1))

/* A set as names with commas between them, and back. A name that is no rule's is passed over. */
void rules_add_names(struct buffer *out, rule_set rules);
rule_set rules_named(struct span names);

#endif
