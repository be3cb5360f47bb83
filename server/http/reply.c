#include "server/http/reply.h"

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

void reply_as_scripted(struct reply *reply, const struct step *step, enum wire_format format,
                       const char *location) {
    if (step->plan.kind == STEP_DROP) {
        reply->outcome.code = 0;
        reply->outcome.drop = fixture_drop_names[step->plan.drop];
        return;
    }
    reply->outcome.code = (int16_t)step->plan.http_code;
    reply->scripted_headers = step->headers;
    if (step->plan.http_code == 202 && location)
        reply_header(reply, "Location", location);
    if (step->xml_body) {
        reply->content_type = message_content_type(format);
        buffer_add(reply->body, format == WIRE_XML ? step->xml_body : step->body);
    } else if (step->body) {
        reply->content_type = PLAIN_TEXT;
        buffer_add(reply->body, step->body);
    }
}

void reply_start_over(struct reply *reply, int16_t code) {
    reply->outcome = (struct outcome){.code = code, .step = NOT_SET};
    reply->plan = (struct step_plan)ONE_POLL;
    reply->content_type = NULL;
    reply->is_as_written = false;
    reply->scripted_headers = (wds_header_list){0};
    reply->poll.is_cacheable = false;
    reply->body->size = 0;
    reply->body->failed = false;
}

bool reply_is_longer_than(const struct reply *reply, int32_t bytes) {
    return bytes != NOT_SET && (size_t)bytes < reply->body->size;
}

void reply_follow_plan(struct reply *reply) {
    const struct step_plan *plan = &reply->poll.step.plan;
    reply->plan = *plan;
    if (plan->kind == STEP_STATUS)
        reply->outcome.state = wds_state_name(plan->state);
    reply->outcome.step = (int32_t)reply->poll.index;
    reply->outcome.was_cut = reply_is_longer_than(reply, plan->cut_after_bytes);
}
