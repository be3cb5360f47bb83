#include "server/rules/conduct.h"

#include <inttypes.h>
#include <stdio.h>

enum { POLLS_ALLOWED_AFTER_END = 3, STEP_TEXT_SIZE = 16 };

static bool tells_the_end(const struct step_plan *plan) {
    return plan->kind == STEP_STATUS && wds_state_is_terminal(plan->state) &&
           plan->cut_after_bytes == NOT_SET;
}

static bool is_last(const struct script *script, size_t step) {
    return step + 1 == script->step_count;
}

size_t conduct_count_poll(struct polling *polling, const struct script *script,
                          struct moment moment, struct request_mark request) {
    size_t step = script_poll(&polling->position, script, moment.now);
    polling->polls++;
    polling->last_poll = request;
    if (is_last(script, step))
        polling->polls_at_end++;
    pacing_note_ask(&polling->pacing, moment, request);
    if (!tells_the_end(&script->steps[step]))
        pacing_note_unfinished(&polling->pacing, moment, request);
    return step;
}

void conduct_note_unheard(struct polling *polling, const struct script *script, size_t step) {
    pacing_note_unheard(&polling->pacing);
    if (is_last(script, step) && polling->polls_at_end > 0)
        polling->polls_at_end--;
}

bool conduct_is_under_way(const struct polling *polling, const struct script *script) {
    const struct step_plan *plan = &script->steps[polling->position.step];
    bool is_gone = plan->kind == STEP_HTTP && outcome_is_permanent_error(plan->http_code);
    return !is_gone && !tells_the_end(plan);
}

void conduct_check_excess(const struct polling *polling, const struct script *script,
                          struct finding_sink sink) {
    const struct step_plan *last_served = &script->steps[polling->position.step];
    uint64_t served = polling->polls_at_end;
    int32_t max_polls = script->expect.max_polls;
    pacing_check(&polling->pacing, "its polls", sink);
    sink = finding_at(sink, polling->last_poll);
    bool is_too_many = served > 1 + POLLS_ALLOWED_AFTER_END + polling->times_given_again;
    if (script->has_steps_key && tells_the_end(last_served) && is_too_many)
        finding_report(sink, RULE_POLLED_AFTER_TERMINAL,
                       "polled %" PRIu64 " more times after it was %s, which is terminal",
                       served - 1, wds_state_name(last_served->state));
    if (max_polls != NOT_SET && polling->polls > (uint64_t)max_polls)
        finding_report(sink, RULE_EXPECTATION, "its poll count is %" PRIu64 ", but MaxPolls is %d",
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

static void report_unfinished(const struct script *script, size_t step, struct finding_sink sink) {
    char text[STEP_TEXT_SIZE];
    const char *described = describe_step(text, &script->steps[step]);
    if (sink.is_final)
        finding_report(sink, RULE_GAVE_UP_EARLY,
                       "polling stopped at step %zu (%s), and the last, step %zu, was never served",
                       step, described, script->step_count - 1);
    else
        finding_report(sink, RULE_GAVE_UP_EARLY,
                       "not finished so far: it is at step %zu (%s), and the last is step %zu",
                       step, described, script->step_count - 1);
}

void conduct_check_shortfall(const struct polling *polling, const struct script *script,
                             struct finding_sink sink) {
    size_t step = polling->position.step;
    int32_t min_polls = script->expect.min_polls;
    sink = finding_undone(finding_at(sink, polling->last_poll));
    if (polling->polls && !is_last(script, step) && !tells_the_end(&script->steps[step]))
        report_unfinished(script, step, sink);
    if (min_polls != NOT_SET && polling->polls < (uint64_t)min_polls)
        finding_report(sink, RULE_EXPECTATION, "its poll count is %" PRIu64 ", but MinPolls is %d",
                       polling->polls, min_polls);
}
