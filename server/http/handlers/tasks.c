/* The control routes under /_mock/tasks. */
#include "server/http/handlers.h"

#include "contract/states.h"
#include "server/fixtures/writer.h"
#include "server/service/seed.h"
#include "server/service/tasks.h"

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
    seeding.is_yaml = span_contains(span_of(request_header(request, "Content-Type")), "yaml");
    seeding.ids = &ids;
    bool ok = service_seed(&request->call, &seeding);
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

bool handler_post_tasks(const struct request *request, struct reply *reply) {
    const char *name;
    if (!request_query(&name, request, "name"))
        return false;
    return seed(request, (struct seeding){.name = name ? name : POSTED_NAME}, reply);
}

bool handler_put_task(const struct request *request, struct reply *reply) {
    return seed(request, (struct seeding){.name = request->parameter, .only_name = true}, reply);
}

bool handler_delete_task(const struct request *request, struct reply *reply) {
    reply->outcome.code = 204;
    return service_remove_task(&request->call, request->parameter);
}

/* Null while the step is not a status. */
static void emit_state(struct emitter *json, const struct task_summary *task) {
    bool is_status = task->plan.kind == STEP_STATUS;
    emit_text(emit_key(json, "State"), is_status ? wds_state_name(task->plan.state) : NULL);
}

/* Only of a task that a start or a crawl made. */
static void emit_lineage(struct emitter *json, const struct task_summary *task) {
    if (!task->lineage.job && !task->lineage.parent)
        return;
    emit_text(emit_key(json, "Job"), task->lineage.job);
    emit_text(emit_key(json, "Parent"), task->lineage.parent);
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
    if (state_text && !state_parse(state, span_of(state_text)))
        return FAIL(request->call.diag, "unknown state \"%.60s\"; expected " STATE_NAMES,
                    state_text);
    return true;
}

bool handler_get_tasks(const struct request *request, struct reply *reply) {
    struct task_filter filter;
    struct task_page page;
    wds_state state;
    if (!read_filter(&filter, &state, request))
        return false;
    if (!service_list_tasks(&page, &request->call, &filter))
        return false;
    struct emitter json = reply_json(reply);
    emit_open(emit_key(&json, "Tasks"), '[');
    for (size_t i = 0; i < page.count; i++) {
        emit_open(&json, '{');
        emit_text(emit_key(&json, "Id"), page.items[i].id);
        emit_text(emit_key(&json, "Url"), page.items[i].url);
        emit_state(&json, &page.items[i]);
        emit_int(emit_key(&json, "Polls"), (int64_t)page.items[i].polls);
        emit_lineage(&json, &page.items[i]);
        emit_close(&json, '}');
    }
    emit_close(&json, ']');
    emit_text(emit_key(&json, "Next"), page.has_more ? page.items[page.count - 1].id : NULL);
    emit_int(emit_key(&json, "Total"), (int64_t)page.total);
    emit_close(&json, '}');
    return true;
}

bool handler_get_task(const struct request *request, struct reply *reply) {
    struct task_summary task;
    struct fixture fixture;
    if (!service_look_at_task(&task, &fixture, &request->call, request->parameter))
        return false;
    struct emitter json = reply_json(reply);
    fixture_write(emit_key(&json, "Fixture"), &fixture);
    emit_state(&json, &task);
    emit_int(emit_key(&json, "Step"), (int64_t)task.step);
    emit_int(emit_key(&json, "Polls"), (int64_t)task.polls);
    emit_lineage(&json, &task);
    emit_close(&json, '}');
    return true;
}
