#include "server/http/route_script.h"

#include "server/http/request_url.h"

bool route_script_fails(const struct reply *reply) {
    return reply->route_step && reply->route_step->step.plan.kind != STEP_PASS;
}

void route_script_replace_reply(const struct request *request, struct reply *reply) {
    bool client_has_left = reply->run_again_ms > 0;
    if (!route_script_fails(reply) || client_has_left)
        return;
    const struct step *step = &reply->route_step->step;
    int32_t step_of_task = reply->outcome.step;
    reply_start_over(reply, 0);
    reply->header_count = 0;
    reply->has_failed = false;
    reply->is_spoiled = true;
    reply->outcome.step = step_of_task;
    reply->plan.kind = step->plan.kind;
    reply->plan.drop = step->plan.drop;
    bool can_be_repeated = step->plan.http_code == 202 && strcmp(request->method, "POST") != 0;
    reply_as_scripted(reply, step, request_reply_format(request),
                      can_be_repeated ? request_url(request) : NULL);
}

void route_script_delay_and_cut(struct reply *reply) {
    if (!reply->route_step)
        return;
    const struct step_plan *plan = &reply->route_step->step.plan;
    if (__builtin_add_overflow(reply->plan.delay_ms, plan->delay_ms, &reply->plan.delay_ms))
        reply->plan.delay_ms = INT32_MAX;
    if (reply_is_longer_than(reply, plan->cut_after_bytes)) {
        reply->plan.cut_after_bytes = plan->cut_after_bytes;
        reply->outcome.was_cut = true;
        reply->is_spoiled = true;
    }
}
