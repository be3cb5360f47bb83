#include "server/http/reply.h"

#include "contract/message.h"

void reply_header(struct reply *reply, const char *name, const char *value) {
    if (!value || reply->header_count == MAX_OWN_HEADERS) {
        reply->body->failed = true;
        return;
    }
    reply->headers[reply->header_count].name = name;
    reply->headers[reply->header_count].value = value;
    reply->header_count++;
}

struct emitter reply_json(struct reply *reply) {
    struct emitter json = {.out = reply->body};
    reply->content_type = message_content_type(WIRE_JSON);
    emit_open(&json, '{');
    return json;
}

void reply_as_scripted(struct reply *reply, const char *location) {
    const struct step *step = &reply->poll.step;
    if (step->plan.kind == STEP_DROP) {
        reply->outcome.code = 0;
        reply->outcome.drop = fixture_drop_names[step->plan.drop];
        return;
    }
    reply->outcome.code = (int16_t)step->plan.http_code;
    reply->scripted_headers = step->headers;
    if (step->plan.http_code == 202 && location)
        reply_header(reply, "Location", location);
    if (step->body) {
        reply->content_type = PLAIN_TEXT;
        buffer_add(reply->body, step->body);
    }
}

void reply_follow_plan(struct reply *reply) {
    const struct step_plan *plan = &reply->poll.step.plan;
    reply->plan = *plan;
    if (plan->kind == STEP_STATUS)
        reply->outcome.state = wds_state_name(plan->state);
    reply->outcome.step = (int32_t)reply->poll.index;
    reply->outcome.was_cut =
        plan->cut_after_bytes != NOT_SET && (size_t)plan->cut_after_bytes < reply->body->size;
}
