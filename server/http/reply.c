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
