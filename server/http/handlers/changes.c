/* The control routes that add, remove and reload fixtures. */
#include "server/http/handlers.h"

#include "server/http/routes.h"
#include "server/service/fixtures.h"
#include "server/service/reload.h"

static void emit_texts(struct emitter *json, const struct buffer *texts) {
    emit_open(json, '[');
    BUFFER_EACH_TEXT (text, texts)
        emit_text(json, text);
    emit_close(json, ']');
}

static void close_with_warnings(struct emitter *json, const struct reply *reply) {
    if (reply->warnings->size)
        emit_texts(emit_key(json, "Warnings"), reply->warnings);
    emit_close(json, '}');
}

static struct call call_in_own_turn(const struct request *request) {
    struct call call = request->call;
    call.tenant = request->turn;
    return call;
}

/* For tasks alone, Ids says it all. */
static void emit_counts(struct emitter *json, const size_t counts[KIND_COUNT]) {
    size_t total = 0;
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        total += counts[kind];
    if (total == counts[KIND_TASK])
        return;
    emit_open(emit_key(json, "Counts"), '{');
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        emit_int(emit_key(json, fixture_kind_plurals[kind]), (int64_t)counts[kind]);
    emit_close(json, '}');
}

static bool seed(const struct request *request, struct seeding seeding, struct reply *reply) {
    struct call call = call_in_own_turn(request);
    struct buffer ids = {0};
    size_t counts[KIND_COUNT] = {0};
    const char *keep_secrets;
    if (!request_query(&keep_secrets, request, "keep-secrets"))
        return false;
    seeding.text = request->body;
    seeding.keep_secrets = keep_secrets && (ascii_same_word(keep_secrets, "true") ||
                                            ascii_same_word(keep_secrets, "1"));
    seeding.is_yaml = span_contains(span_of(request_header(request, "Content-Type")), "yaml");
    seeding.ids = &ids;
    seeding.counts = counts;
    bool ok = service_seed(&call, &seeding);
    if (ok) {
        struct emitter json = reply_json(reply);
        reply->is_as_written = true;
        emit_texts(emit_key(&json, "Ids"), &ids);
        emit_counts(&json, counts);
        close_with_warnings(&json, reply);
    }
    buffer_free(&ids);
    return ok;
}

bool handler_post_tasks(const struct request *request, struct reply *reply) {
    const char *name;
    if (!request_query(&name, request, "name"))
        return false;
    return seed(request, (struct seeding){.name = name ? name : POSTED_NAME}, reply);
}

bool handler_put_task(const struct request *request, struct reply *reply) {
    return seed(request, (struct seeding){.name = request->parameter, .only_name = true}, reply);
}

bool handler_delete_fixture(const struct request *request, struct reply *reply) {
    struct call call = call_in_own_turn(request);
    reply->outcome.code = 204;
    return service_remove_fixture(&call, route_kind(request->route), request->parameter);
}

bool handler_post_reload(const struct request *request, struct reply *reply) {
    struct call call = call_in_own_turn(request);
    struct reload_counts counts;
    if (!service_reload(&counts, &call))
        return false;
    struct emitter json = reply_json(reply);
    emit_int(emit_key(&json, "Added"), (int64_t)counts.added);
    emit_int(emit_key(&json, "Changed"), (int64_t)counts.changed);
    emit_int(emit_key(&json, "Removed"), (int64_t)counts.removed);
    close_with_warnings(&json, reply);
    return true;
}
