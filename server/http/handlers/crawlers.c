/* SmoothCrawler's node, and the takeover. */
#include "server/http/handlers.h"

#include "contract/json/read_values.h"
#include "server/service/nodes.h"

static bool reply_with_node(const struct request *request, const char *name, bool moves,
                            struct reply *reply) {
    reply->content_type = message_content_type(WIRE_JSON);
    struct emitter json = {.out = reply->body};
    return service_get_node(&json, &request->call, name, moves);
}

bool handler_get_node(const struct request *request, struct reply *reply) {
    return reply_with_node(request, request->parameter, !request->is_head, reply);
}

bool handler_put_node(const struct request *request, struct reply *reply) {
    json_t *document = request_json(request);
    bool ok = document && service_put_node(&request->call, request->parameter, document);
    json_decref(document);
    return ok && reply_with_node(request, request->parameter, false, reply);
}

/* The name in {"By": name}; NULL after an error. */
static const char *read_successor(const struct request *request) {
    static const char *const key = "By";
    struct diagnostics *diag = request->call.diag;
    struct reader reader = {request->call.arena, diag, READ_FIXTURE};
    json_t *command = request_json(request);
    json_t *value;
    const char *by = NULL;
    if (command && read_members(&reader, command, NULL, &key, 1, &value)) {
        diagnostics_enter(diag, key);
        read_text(&reader, value, &by);
        diagnostics_leave(diag);
    }
    json_decref(command);
    return diag->count ? NULL : by;
}

bool handler_post_takeover(const struct request *request, struct reply *reply) {
    const char *by = read_successor(request);
    if (!by || !service_take_over(&request->call, request->parameter, by))
        return false;
    return reply_with_node(request, by, false, reply);
}
