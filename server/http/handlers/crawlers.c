/* SmoothCrawler's node, and the takeover. */
#include "server/http/handlers.h"

#include "contract/json/read_values.h"
#include "server/service/crawlers.h"

static bool reply_with_node(const struct request *request, const char *name, bool moves,
                            struct reply *reply) {
    reply->content_type = message_content_type(WIRE_JSON);
    return crawler_get(&(struct emitter){.out = reply->body}, &request->call, name, moves);
}

bool get_node(const struct request *request, struct reply *reply) {
    return reply_with_node(request, request->parameter, !request->is_head, reply);
}

bool put_node(const struct request *request, struct reply *reply) {
    json_t *document = request_json(request);
    bool ok = document && crawler_put(&request->call, request->parameter, document);
    json_decref(document);
    return ok && reply_with_node(request, request->parameter, false, reply);
}

bool post_takeover(const struct request *request, struct reply *reply) {
    static const char *const key = "By";
    struct reader reader = {request->call.arena, request->call.diag, READ_FIXTURE};
    json_t *command = request_json(request), *value;
    const char *by = NULL;
    if (command && read_members(&reader, command, NULL, &key, 1, &value)) {
        diagnostics_enter(request->call.diag, key);
        read_text(&reader, value, &by);
        diagnostics_leave(request->call.diag);
    }
    json_decref(command);
    return by && !request->call.diag->count &&
           crawler_take_over(&request->call, request->parameter, by) &&
           reply_with_node(request, by, false, reply);
}
