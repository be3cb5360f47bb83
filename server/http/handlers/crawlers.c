/* SmoothCrawler's node, and the control routes under /_mock/crawlers. */
#include "server/http/routes.h"

#include "contract/json/read.h"
#include "server/service/crawlers.h"

static bool reply_with_node(const struct request *request, const char *name, bool may_move,
                            struct reply *reply) {
    reply->content_type = message_content_type(WIRE_JSON);
    struct emitter json = {.out = reply->body};
    return service_get_node(&json, &request->call, name, may_move);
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

static void emit_crawler(struct emitter *json, const struct crawler_summary *crawler) {
    emit_text(emit_key(json, "Name"), crawler->name);
    emit_text(emit_key(json, "Group"), crawler->group);
    emit_text(emit_key(json, "Status"), crawler->status);
    emit_int(emit_key(json, "Items"), (int64_t)crawler->items);
    emit_int(emit_key(json, "SuccessCount"), crawler->success_count);
    emit_int(emit_key(json, "FailCount"), crawler->fail_count);
    emit_int(emit_key(json, "Writes"), crawler->writes);
    emit_bool(emit_key(json, "Dead"), crawler->is_dead);
    emit_text(emit_key(json, "Node"), crawler->node);
    emit_text(emit_key(json, "Connection"), crawler->connection);
    emit_text(emit_key(json, "Problem"), crawler->problem);
}

bool handler_get_crawlers(const struct request *request, struct reply *reply) {
    struct list crawlers;
    if (!service_list_crawlers(&crawlers, &request->call))
        return false;
    struct emitter json = reply_json(reply);
    emit_open(emit_key(&json, "Crawlers"), '[');
    for (size_t i = 0; i < crawlers.count; i++) {
        emit_open(&json, '{');
        emit_crawler(&json, crawlers.items[i]);
        emit_close(&json, '}');
    }
    emit_close(&json, ']');
    emit_close(&json, '}');
    return true;
}

bool handler_post_die(const struct request *request, struct reply *reply) {
    struct crawler_summary crawler;
    if (!service_kill_crawler(&crawler, &request->call, request->parameter))
        return false;
    struct emitter json = reply_json(reply);
    emit_crawler(&json, &crawler);
    emit_close(&json, '}');
    return true;
}
