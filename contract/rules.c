#include "contract/rules.h"

const char *const rule_names[RULE_COUNT] = {
    [RULE_UNKNOWN_TASK] = "unknown-task",
    [RULE_UNKNOWN_ROUTE] = "unknown-route",
    [RULE_IGNORED_RETRY_AFTER] = "ignored-retry-after",
    [RULE_POLLED_AFTER_TERMINAL] = "polled-after-terminal",
    [RULE_GAVE_UP_EARLY] = "gave-up-early",
    [RULE_EXPECTATION] = "expectation",
    [RULE_BAD_TASK_DOCUMENT] = "bad-task-document",
    [RULE_LOST_ITEMS] = "lost-items",
    [RULE_NO_SUCH_SITE] = "no-such-site",
    [RULE_HOT_LOOP] = "hot-loop",
    [RULE_RESTARTED_JOB] = "restarted-job",
    [RULE_NEVER_POLLED] = "never-polled",
    [RULE_RETRIED_PERMANENT_ERROR] = "retried-permanent-error",
    [RULE_BAD_REQUEST] = "bad-request",
    [RULE_BAD_JOB_CONFIG] = "bad-job-config",
    [RULE_LEAKED_CONNECTIONS] = "leaked-connections",
    [RULE_SELECTOR_MATCHED_NOTHING] = "selector-matched-nothing",
    [RULE_MISNUMBERED_BATCH] = "misnumbered-batch",
    [RULE_CONTINUED_JOB] = "continued-job",
    [RULE_BLOCKED_BY_SETTING] = "blocked-by-setting",
};

void rules_add_names(struct buffer *out, rule_set rules) {
    const char *separator = "";
    for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
        if (!(rules & RULE_BIT(rule)))
            continue;
        buffer_format(out, "%s%s", separator, rule_names[rule]);
        separator = ", ";
    }
}

rule_set rules_named(struct span names) {
    rule_set rules = 0;
    struct span name;
    while (span_split(&names, ',', &name))
        for (enum rule rule = 0; rule < RULE_COUNT; rule++)
            if (span_is(span_trim(name), rule_names[rule]))
                rules |= RULE_BIT(rule);
    return rules;
}
