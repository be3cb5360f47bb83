/* The control routes under /_mock/tasks. */
#include "server/http/handlers.h"

#include "contract/states.h"
#include "server/fixtures/writer.h"
#include "server/service/changes.h"
#include "server/service/listing.h"
#include "server/state/tenants.h"

enum { DEFAULT_PAGE_SIZE = 100, LARGEST_PAGE_SIZE = 10000 };

static void emit_texts(struct emitter *json, const struct buffer *texts) {
    emit_open(json, '[');
    for (size_t at = 0; at < texts->size; at += strlen(texts->data + at) + 1)
        emit_text(json, texts->data + at);
    emit_close(json, ']');
}

static bool seed(const struct request *request, struct seeding seeding, struct reply *reply) {
    struct buffer ids = {0};
    const char *keep_secrets;
    if (!request_query(&keep_secrets, request, "keep-secrets"))
        return false;
    seeding.text = request->body;
    seeding.keep_secrets = keep_secrets && (ascii_same_word(keep_secrets, "true") ||
                                            ascii_same_word(keep_secrets, "1"));
    seeding.ids = &ids;
    bool ok = tenant_seed(request->call.world, request->call.tenant, &seeding, request->call.diag);
    if (ok) {
        struct emitter json = reply_json(reply);
        emit_texts(emit_key(&json, "Ids"), &ids);
        if (reply->warnings->size)
            emit_texts(emit_key(&json, "Warnings"), reply->warnings);
        emit_close(&json, '}');
    }
    buffer_free(&ids);
    return ok;
}

bool post_tasks(const struct request *request, struct reply *reply) {
    const char *name;
    return request_query(&name, request, "name") &&
           seed(request, (struct seeding){.name = name ? name : POSTED_NAME}, reply);
}

bool put_task(const struct request *request, struct reply *reply) {
    return seed(request, (struct seeding){.name = request->parameter, .only_name = true}, reply);
}

bool delete_task(const struct request *request, struct reply *reply) {
    reply->outcome.code = 204;
    return tenant_remove_task(request->call.world, request->call.tenant, request->parameter,
                              request->call.diag);
}

/* Null while the step is not a status. */
static void emit_state(struct emitter *json, const struct task_view *view) {
    emit_text(emit_key(json, "State"),
              view->plan.kind == STEP_STATUS ? wds_state_name(view->plan.state) : NULL);
}

static bool read_filter(struct task_filter *filter, wds_state *state,
                        const struct request *request) {
    const char *state_text;
    int64_t limit = DEFAULT_PAGE_SIZE;
    if (!request_query(&state_text, request, "state") ||
        !request_query(&filter->text, request, "q") ||
        !request_query(&filter->after, request, "after") ||
        !request_query_number(&limit, request, "limit", 1))
        return false;
    filter->limit = limit < LARGEST_PAGE_SIZE ? (size_t)limit : LARGEST_PAGE_SIZE;
    filter->state = state_text ? state : NULL;
    return !state_text || state_parse(state, span_of(state_text)) ||
           FAIL(request->call.diag, "unknown state \"%.60s\"; expected " STATE_NAMES, state_text);
}

bool get_tasks(const struct request *request, struct reply *reply) {
    struct task_filter filter;
    struct task_page page;
    wds_state state;
    if (!read_filter(&filter, &state, request) || !list_tasks(&page, &request->call, &filter))
        return false;
    struct emitter json = reply_json(reply);
    emit_open(emit_key(&json, "Tasks"), '[');
    for (size_t i = 0; i < page.count; i++) {
        emit_open(&json, '{');
        emit_text(emit_key(&json, "Id"), page.items[i]->id);
        emit_text(emit_key(&json, "Url"), page.items[i]->url);
        emit_state(&json, page.items[i]);
        emit_int(emit_key(&json, "Polls"), (int64_t)page.items[i]->polls);
        emit_close(&json, '}');
    }
    emit_close(&json, ']');
    emit_text(emit_key(&json, "Next"), page.has_more ? page.items[page.count - 1]->id : NULL);
    emit_int(emit_key(&json, "Total"), (int64_t)page.total);
    emit_close(&json, '}');
    return true;
}

bool get_task(const struct request *request, struct reply *reply) {
    struct task_view view;
    struct fixture fixture;
    if (!task_peek(&view, &request->call, request->parameter) ||
        (view.task &&
         !store_load_fixture(&fixture, view.task, request->call.arena, request->call.diag)))
        return false;
    struct emitter json = reply_json(reply);
    fixture_write(emit_key(&json, "Fixture"), view.task ? &fixture : view.item);
    emit_state(&json, &view);
    emit_int(emit_key(&json, "Step"), (int64_t)view.step);
    emit_int(emit_key(&json, "Polls"), (int64_t)view.polls);
    emit_close(&json, '}');
    return true;
}
