/* How a client waited for one task: polled-after-terminal, gave-up-early and expectation. A request
 * only moves the counters of the task's history, and the findings are worked out for each report.
 */
#include "server/conduct/rules.h"

#include <inttypes.h>
#include <stdio.h>

enum { POLLS_ALLOWED_AFTER_END = 3, STEP_TEXT_SIZE = 16 };

static bool is_last(const struct script *script, size_t step) {
    return step + 1 == script->step_count;
}

static bool has_moved_script(const struct observation *seen) {
    return seen->task.history && event_is_poll(seen->event) && seen->event->step != NOT_SET;
}

/* Tells apart the crawls and scrapes of one task. Two that share a bit count as one. */
static uint64_t bit_of_call(const struct event *event) {
    unsigned hash = event->operation;
    for (const char *at = event->selectors; *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    return UINT64_C(1) << hash % 61;
}

/* A client must give up on a 202 that lasts for ever, and need not ask for a page that failed. */
static void observe_crawl_or_scrape(const struct observation *seen) {
    const struct event *event = seen->event;
    struct task_history *history = seen->task.history;
    if (event->outcome == OUTCOME_NO_PAGE)
        history->deferred_calls = 0;
    else if (event->outcome != OUTCOME_ABANDONED)
        history->deferred_calls &= ~bit_of_call(event);
    if (event->code != 202)
        return;
    history->last_deferred = event->number;
    if (!seen->is_last_step)
        history->deferred_calls |= bit_of_call(event);
    if (event->fault == FAULT_NONE)
        pacing_note_unfinished(&history->pacing, seen);
}

void polls_observe(struct observation *seen) {
    const struct event *event = seen->event;
    struct task_history *history = seen->task.history;
    if (!history || event->operation == OPERATION_START || event->only_looks)
        return;
    if (!history->was_asked_about)
        coverage_observe_first_ask(seen);
    history->was_asked_about = history->run.was_asked_about = true;
    history->run.is_over = false;
    if (event->selectors)
        observe_crawl_or_scrape(seen);
    if (!has_moved_script(seen))
        return;
    history->polls++;
    history->last_poll = event->number;
    pacing_note_ask(&history->pacing, seen);
    if (!script_tells_the_end(&seen->task.script->steps[event->step]))
        pacing_note_unfinished(&history->pacing, seen);
    else
        history->deferred_calls = 0; /* the status may have told it not to ask again */
    /* A client is not held to a reply that a Route has spoiled. */
    if (event->fault != FAULT_NONE)
        return;
    pacing_note_retry_after(&history->pacing, seen);
    if (is_last(seen->task.script, (size_t)event->step))
        history->polls_at_end++;
}

void polls_observe_disconnect(struct observation *seen) {
    struct task_history *history = seen->task.history;
    if (!has_moved_script(seen) || seen->event->fault != FAULT_NONE)
        return;
    pacing_forget_retry_after(&history->pacing);
    if (is_last(seen->task.script, (size_t)seen->event->step) && history->polls_at_end > 0)
        history->polls_at_end--;
}

bool polls_is_under_way(const struct task_view *task) {
    const struct step_plan *plan = &task->script->steps[task->step];
    bool is_gone = plan->kind == STEP_HTTP && is_permanent_error(plan->http_code);
    return !is_gone && !script_tells_the_end(plan);
}

/* What the client did and should not have. */
static void report_excess(const struct task_view *task, struct finding_sink sink) {
    const struct task_history *history = task->history;
    const struct step_plan *last_served = &task->script->steps[task->step];
    int32_t max_polls = task->script->expect.max_polls;
    sink.task = task;
    sink.request = history->last_poll;
    pacing_report(&history->pacing,
                  history->last_deferred ? "the task's requests" : "the task's polls", sink);
    uint64_t allowed = 1 + POLLS_ALLOWED_AFTER_END + history->times_given_again;
    if (task->script->has_steps_key && script_tells_the_end(last_served) &&
        history->polls_at_end > allowed)
        finding_report(sink, RULE_POLLED_AFTER_TERMINAL,
                       "polled %" PRIu64
                       " more times after the task was %s; that state is terminal, so stop polling",
                       history->polls_at_end - 1, wds_state_name(last_served->state));
    if (max_polls != NOT_SET && history->polls > (uint64_t)max_polls)
        finding_report(sink, RULE_EXPECTATION,
                       "the task's poll count is %" PRIu64 ", but MaxPolls is %d", history->polls,
                       max_polls);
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
    finding_report(sink, RULE_GAVE_UP_EARLY, "%s; its last answer was %s",
                   sink.is_final ? "the client stopped polling before the task had finished"
                                 : "the client has not polled the task to its end so far",
                   described);
}

/* What the client should have done, and so far has not. */
static void report_shortfall(const struct task_view *task, uint64_t polls,
                             struct finding_sink sink) {
    const struct script *script = task->script;
    int32_t min_polls = script->expect.min_polls;
    sink.task = task;
    sink.is_undone = true;
    if (polls && !task->history->deferred_calls && !is_last(script, task->step) &&
        !script_tells_the_end(&script->steps[task->step]))
        report_unfinished(script, task->step, sink);
    if (min_polls != NOT_SET && polls < (uint64_t)min_polls)
        finding_report(sink, RULE_EXPECTATION,
                       "the task's poll count is %" PRIu64 ", but MinPolls is %d", polls,
                       min_polls);
}

static void report_deferred(const struct task_view *task, struct finding_sink sink) {
    sink.task = task;
    sink.is_undone = true;
    sink.request = task->history->last_deferred;
    finding_report(sink, RULE_GAVE_UP_EARLY,
                   "a crawl or a scrape got 202, which means \"ask again\", and %s",
                   sink.is_final ? "was never repeated" : "has not been repeated so far");
}

void conduct_report_polls(const struct task_view *task, bool is_current, struct finding_sink sink) {
    report_excess(task, sink);
    if (is_current && task->history->deferred_calls)
        report_deferred(task, sink);
    sink.request = task->history->last_poll;
    if (is_current && task->was_used)
        report_shortfall(task, task->history->polls, sink);
}

void conduct_report_unused(const struct task_view *task, struct finding_sink sink) {
    report_shortfall(task, 0, sink);
}

void conduct_restart_task(struct conduct *conduct, const struct task_view *task, bool goes_on) {
    struct task_history next = {0};
    if (goes_on) {
        next.pacing = task->history->pacing;
        task->history->pacing = (struct pacing){0};
    }
    report_excess(task, finding_store_sink(&conduct->findings));
    finding_store_withdraw(&conduct->findings, SEVERITY_REMARK, task->id);
    *task->history = next;
}
