#include "server/rules/conduct.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { POLLS_ALLOWED_AFTER_END = 3 };

struct judge {
    const struct outline *task;
    const char *tenant;
    struct finding_sink sink;
};

PRINTF_LIKE(3, 4) static void find(struct judge judge, enum rule rule, const char *format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    judge.sink.take(judge.sink.context,
                    &(struct finding){rule, judge.tenant, judge.task->link.key, message});
}

size_t conduct_count_poll(struct polling *polling, const struct outline *task, wds_date now) {
    polling->polls++;
    polling->early_polls += now >= polling->told_at && now < polling->not_before;
    polling->not_before = 0;
    return script_poll(&polling->position, task, now);
}

/* Whether the last poll told the client that the task had ended. */
static bool was_told_the_end(const struct polling *polling, const struct outline *task) {
    const struct step_plan *plan = &task->steps[polling->position.step].plan;
    return plan->kind == STEP_STATUS && wds_state_is_terminal(plan->state) &&
           plan->cut_after_bytes == NOT_SET;
}

void conduct_check_excess(const struct polling *polling, const struct outline *task,
                          const char *tenant, struct finding_sink sink) {
    struct judge judge = {task, tenant, sink};
    const struct script_position *position = &polling->position;
    if (polling->early_polls)
        find(judge, RULE_IGNORED_RETRY_AFTER,
             "%" PRIu64 " of its polls came sooner than Retry-After allowed", polling->early_polls);
    if (task->scripted && position->step + 1 == task->step_count &&
        was_told_the_end(polling, task) && position->served > 1 + POLLS_ALLOWED_AFTER_END)
        find(judge, RULE_POLLED_AFTER_TERMINAL,
             "polled %" PRIu64 " more times after it was %s, which is terminal",
             position->served - 1, wds_state_name(task->steps[position->step].plan.state));
    if (task->expect.max_polls != NOT_SET && polling->polls > (uint64_t)task->expect.max_polls)
        find(judge, RULE_EXPECTATION, "its poll count is %" PRIu64 ", but MaxPolls is %d",
             polling->polls, task->expect.max_polls);
}

static const char *describe(char text[16], const struct step_plan *plan) {
    snprintf(text, 16, "HTTP %d", plan->http_code);
    return plan->kind == STEP_STATUS ? wds_state_name(plan->state)
           : plan->kind == STEP_DROP ? fixture_drop_names[plan->drop]
                                     : text;
}

void conduct_check_shortfall(const struct polling *polling, const struct outline *task,
                             const char *tenant, struct finding_sink sink) {
    struct judge judge = {task, tenant, sink};
    size_t step = polling->position.step;
    char text[16];
    if (polling->polls && step + 1 < task->step_count && !was_told_the_end(polling, task))
        find(judge, RULE_GAVE_UP_EARLY,
             "polling stopped at step %zu (%s), and the last, step %zu, was never served", step,
             describe(text, &task->steps[step].plan), task->step_count - 1);
    if (task->expect.min_polls != NOT_SET && polling->polls < (uint64_t)task->expect.min_polls)
        find(judge, RULE_EXPECTATION, "its poll count is %" PRIu64 ", but MinPolls is %d",
             polling->polls, task->expect.min_polls);
}
