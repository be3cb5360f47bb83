#include "server/rules/conduct.h"

#include "contract/text/dates.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { POLLS_ALLOWED_AFTER_END = 3, STEP_TEXT_SIZE = 16 };

/* The timers of some runtimes fire a little early. */
#define TIMER_SLACK (WDS_TICKS_PER_SEC / 200)

size_t conduct_count_poll(struct polling *polling, const struct script *script, wds_date now) {
    polling->polls++;
    if (now >= polling->told_at && now < polling->not_before)
        polling->early_polls++;
    polling->not_before = 0;
    size_t step = script_poll(&polling->position, script, now);
    if (step + 1 == script->step_count)
        polling->polls_at_end++;
    return step;
}

void conduct_note_retry_after(struct polling *polling, const struct script *script,
                              const char *retry_after, wds_date now, bool clock_runs) {
    double delay_sec = clock_runs ? script->steps[polling->position.step].delay_ms / 1e3 : 0;
    wds_date sent = date_add_seconds(now, delay_sec);
    double seconds = date_retry_after_seconds(retry_after, sent);
    if (seconds <= 0)
        return;
    polling->told_at = sent;
    polling->not_before = date_add_seconds(sent, seconds) - (clock_runs ? TIMER_SLACK : 0);
}

PRINTF_LIKE(4, 5)
static void report(const struct polled_task *task, struct finding_sink sink, enum rule rule,
                   const char *format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct finding finding = {
        .rule = rule, .tenant = task->tenant, .task = task->id, .message = message};
    sink.take(sink.context, &finding);
}

static const struct step_plan *last_served(const struct polled_task *task) {
    return &task->script->steps[task->polling->position.step];
}

static bool is_at_last_step(const struct polled_task *task) {
    return task->polling->position.step + 1 == task->script->step_count;
}

/* Whether the last poll told the client that the task had ended. */
static bool was_told_the_end(const struct polled_task *task) {
    const struct step_plan *plan = last_served(task);
    return plan->kind == STEP_STATUS && wds_state_is_terminal(plan->state) &&
           plan->cut_after_bytes == NOT_SET;
}

void conduct_check_excess(const struct polled_task *task, struct finding_sink sink) {
    const struct polling *polling = task->polling;
    uint64_t served = polling->polls_at_end;
    int32_t max_polls = task->script->expect.max_polls;
    if (polling->early_polls)
        report(task, sink, RULE_IGNORED_RETRY_AFTER,
               "%" PRIu64 " of its polls came sooner than Retry-After allowed",
               polling->early_polls);
    if (task->script->has_steps_key && is_at_last_step(task) && was_told_the_end(task) &&
        served > 1 + POLLS_ALLOWED_AFTER_END)
        report(task, sink, RULE_POLLED_AFTER_TERMINAL,
               "polled %" PRIu64 " more times after it was %s, which is terminal", served - 1,
               wds_state_name(last_served(task)->state));
    if (max_polls != NOT_SET && polling->polls > (uint64_t)max_polls)
        report(task, sink, RULE_EXPECTATION, "its poll count is %" PRIu64 ", but MaxPolls is %d",
               polling->polls, max_polls);
}

static const char *describe_step(char text[STEP_TEXT_SIZE], const struct step_plan *plan) {
    if (plan->kind == STEP_STATUS)
        return wds_state_name(plan->state);
    if (plan->kind == STEP_DROP)
        return fixture_drop_names[plan->drop];
    snprintf(text, STEP_TEXT_SIZE, "HTTP %d", plan->http_code);
    return text;
}

void conduct_check_shortfall(const struct polled_task *task, struct finding_sink sink) {
    const struct polling *polling = task->polling;
    int32_t min_polls = task->script->expect.min_polls;
    char text[STEP_TEXT_SIZE];
    if (polling->polls && !is_at_last_step(task) && !was_told_the_end(task))
        report(task, sink, RULE_GAVE_UP_EARLY,
               "polling stopped at step %zu (%s), and the last, step %zu, was never served",
               polling->position.step, describe_step(text, last_served(task)),
               task->script->step_count - 1);
    if (min_polls != NOT_SET && polling->polls < (uint64_t)min_polls)
        report(task, sink, RULE_EXPECTATION, "its poll count is %" PRIu64 ", but MinPolls is %d",
               polling->polls, min_polls);
}
