/* What a client missed of its pages: the remarks on a job's tasks. */
#include "server/conduct/rules.h"

#include <stdio.h>

static void remark(const struct observation *seen, const char *text) {
    if (seen->task.job && seen->task.history)
        finding_store_add_remark(&seen->conduct->findings, seen->task.id, text);
}

/* OUTCOME_NO_PAGE is not among these, since the task's status says as much. */
static bool has_failed(const struct event *event) {
    return event->fault != FAULT_NONE || event->outcome == OUTCOME_FAILED ||
           event->outcome == OUTCOME_BAD_REQUEST || event->outcome == OUTCOME_NO_SUCH_SITE;
}

void pages_observe(struct observation *seen) {
    const struct event *event = seen->event;
    if (!has_failed(event) || event->only_looks || event->operation == OPERATION_START)
        return;
    char reply[EVENT_REPLY_SIZE], text[2 * EVENT_REPLY_SIZE];
    const char *ask = event_is_poll(event) ? "poll" : event_operation_names[event->operation];
    snprintf(text, sizeof text, "a %s got %s", ask ? ask : "request",
             event_describe_reply(reply, event));
    remark(seen, text);
}

void pages_observe_disconnect(struct observation *seen) {
    if (seen->event->was_unsent && seen->event->operation != OPERATION_START)
        remark(seen, "the client left before a reply");
}

static void observe_selection(const struct observation *seen, const struct effect *selected) {
    if (selected->count)
        return;
    char attribute[60], selector[300], text[sizeof attribute + sizeof selector + 16];
    snprintf(text, sizeof text, "no %s found by %s",
             selected->name ? finding_abridge(attribute, sizeof attribute, selected->name)
                            : "match",
             finding_abridge(selector, sizeof selector, selected->text));
    remark(seen, text);
}

void conduct_end_run(struct conduct *conduct, const struct task_view *task) {
    finding_store_withdraw(&conduct->findings, SEVERITY_REMARK, task->id);
    task->history->run = (struct run_history){.is_over = true};
}

void pages_observe_effect(struct observation *seen, const struct effect *effect) {
    if (effect->kind == EFFECT_TASK_GIVEN_AGAIN && effect->task.history)
        effect->task.history->run.is_over = false;
    if (effect->kind == EFFECT_SELECTED)
        observe_selection(seen, effect);
    if (effect->kind == EFFECT_LINKS_OFF_HOST)
        remark(seen, "CrossDomainAccess left links out");
    if (effect->kind == EFFECT_LINKS_NOT_HTTP)
        remark(seen, "some links are not http");
}
