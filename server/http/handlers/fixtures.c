/* The control routes that look at, add, remove and reload fixtures. */
#include "server/service/fixtures.h"
#include "contract/records.h"
#include "server/fixtures/writer.h"
#include "server/http/routes.h"
#include "server/service/tasks.h"

enum { DEFAULT_PAGE_SIZE = 100, LARGEST_PAGE_SIZE = 10000 };

/* Null while the step is not a status. */
static void emit_state(struct emitter *json, const struct task_summary *task) {
    bool is_status = task->plan.kind == STEP_STATUS;
    emit_text(emit_key(json, "State"), is_status ? wds_state_name(task->plan.state) : NULL);
}

static void emit_lineage(struct emitter *json, const struct task_summary *task) {
    emit_text(emit_key(json, "Job"), task->lineage.job);
    emit_text(emit_key(json, "Parent"), task->lineage.parent);
}

static bool read_task_filter(struct task_filter *filter, const struct request *request) {
    static const char *const kinds[] = {"unfinished", "downloaded", "failed", "unclear", "fault"};
    if (!request_query(&filter->crawler, request, "crawler") ||
        !request_query(&filter->label_kind, request, "kind"))
        return false;
    if (filter->label_kind && text_list_index(kinds, COUNT_OF(kinds), filter->label_kind) < 0)
        return FAIL(
            request->call.diag,
            "unknown kind \"%.60s\"; expected unfinished, downloaded, failed, unclear or fault",
            filter->label_kind);
    return true;
}

static bool read_filter(struct task_filter *filter, wds_state *state,
                        const struct request *request) {
    const char *state_text, *order;
    int64_t limit = DEFAULT_PAGE_SIZE;
    if (!request_query(&state_text, request, "state") || !request_query(&order, request, "order") ||
        !request_query(&filter->text, request, "q") ||
        !request_query(&filter->after, request, "after") ||
        !request_query_number(&limit, request, "limit", 1))
        return false;
    filter->is_natural = order && text_same_word(order, "natural");
    if (order && !filter->is_natural)
        return FAIL(request->call.diag, "order can only be natural, not \"%.60s\"", order);
    filter->limit = limit < LARGEST_PAGE_SIZE ? (size_t)limit : LARGEST_PAGE_SIZE;
    filter->state = state_text && filter->kind == KIND_TASK ? state : NULL;
    if (state_text && !record_parse_state(state, span_of(state_text)))
        return FAIL(request->call.diag, "unknown state \"%.60s\"; expected " STATE_NAMES,
                    state_text);
    return filter->kind != KIND_TASK || read_task_filter(filter, request);
}

static bool emit_listed_task(struct emitter *json, const struct task_summary *task,
                             const struct call *call) {
    struct step_label label;
    if (!service_label_step(&label, call, task->id, task->step, &task->plan))
        return false;
    emit_text(emit_key(json, "Url"), task->url);
    emit_state(json, task);
    emit_int(emit_key(json, "Polls"), (int64_t)task->polls);
    emit_lineage(json, task);
    emit_text(emit_key(json, "Outcome"), label.text);
    emit_text(emit_key(json, "Kind"), label.kind);
    return true;
}

bool handler_get_list(const struct request *request, struct reply *reply) {
    struct task_filter filter = {.kind = route_kind(request->route)};
    struct task_page page;
    wds_state state;
    if (!read_filter(&filter, &state, request))
        return false;
    if (!service_list_tasks(&page, &request->call, &filter))
        return false;
    struct emitter json = reply_json(reply);
    reply->is_as_written = filter.kind != KIND_TASK;
    emit_open(emit_key(&json, fixture_kind_plurals[filter.kind]), '[');
    for (size_t i = 0; i < page.count; i++) {
        emit_open(&json, '{');
        emit_text(emit_key(&json, fixture_id_keys[filter.kind]), page.items[i].id);
        if (filter.kind == KIND_TASK && !emit_listed_task(&json, &page.items[i], &request->call))
            return false;
        emit_close(&json, '}');
    }
    emit_close(&json, ']');
    emit_text(emit_key(&json, "Next"), page.has_more ? page.items[page.count - 1].id : NULL);
    emit_int(emit_key(&json, "Total"), (int64_t)page.total);
    emit_close(&json, '}');
    return true;
}

/* The id may be in the query, since a browser takes . and .. out of a path. */
bool handler_get_task(const struct request *request, struct reply *reply) {
    const char *id;
    struct task_summary task;
    struct fixture fixture;
    if (!request_query(&id, request, "task") ||
        !service_look_at_task(&task, &fixture, &request->call, id ? id : request->parameter))
        return false;
    struct emitter json = reply_json(reply);
    reply->is_as_written = !task.is_from_client;
    fixture_write(emit_key(&json, "Fixture"), &fixture);
    emit_state(&json, &task);
    emit_int(emit_key(&json, "Step"), (int64_t)task.step);
    emit_int(emit_key(&json, "Polls"), (int64_t)task.polls);
    emit_lineage(&json, &task);
    emit_real(emit_key(&json, "SecondsLeft"), task.seconds_left);
    emit_bool(emit_key(&json, "NeedsAuth"), request->settings->auth != NULL);
    emit_close(&json, '}');
    return true;
}

/* As text to copy. A browser that parsed it would change its numbers. */
bool handler_inspect_fixture(const struct request *request, struct reply *reply) {
    const char *id;
    struct task_summary task;
    struct fixture fixture;
    if (!request_require_query(&id, request, "id") ||
        !service_look_at_task(&task, &fixture, &request->call, id))
        return false;
    reply->content_type = message_content_type(WIRE_JSON);
    reply->is_as_written = !task.is_from_client;
    fixture_write(&(struct emitter){reply->body, .pretty = true}, &fixture);
    return true;
}

bool handler_get_fixture(const struct request *request, struct reply *reply) {
    struct fixture fixture;
    if (!service_read_fixture(&fixture, &request->call, route_kind(request->route),
                              request->parameter))
        return false;
    struct emitter json = reply_json(reply);
    reply->is_as_written = true;
    fixture_write(emit_key(&json, "Fixture"), &fixture);
    emit_close(&json, '}');
    return true;
}

static void add_to_body(void *body, struct span text) {
    buffer_append(body, text.start, text.length);
}

bool handler_get_fixtures(const struct request *request, struct reply *reply) {
    reply->content_type = message_content_type(WIRE_JSON);
    reply->is_as_written = true;
    return service_export_setup(&request->call, add_to_body, reply->body);
}

static void close_with_warnings(struct emitter *json, const struct reply *reply) {
    emit_texts(emit_key(json, "Warnings"), reply->warnings);
    emit_close(json, '}');
}

static void emit_counts(struct emitter *json, const size_t counts[KIND_COUNT]) {
    emit_open(emit_key(json, "Counts"), '{');
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        emit_int(emit_key(json, fixture_kind_plurals[kind]), (int64_t)counts[kind]);
    emit_close(json, '}');
}

static bool seed(const struct request *request, struct seeding seeding, struct reply *reply) {
    struct call call = request_call_in_turn(request);
    struct buffer ids = {0};
    size_t counts[KIND_COUNT] = {0};
    seeding.text = request->body;
    seeding.keep_secrets = request_has_flag(request, "keep-secrets");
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

bool handler_post_folder(const struct request *request, struct reply *reply) {
    reply->lists_every_error = true;
    return seed(request, (struct seeding){.is_folder = true}, reply);
}

bool handler_put_task(const struct request *request, struct reply *reply) {
    return seed(request, (struct seeding){.name = request->parameter, .only_name = true}, reply);
}

bool handler_delete_fixture(const struct request *request, struct reply *reply) {
    struct call call = request_call_in_turn(request);
    reply->code = 204;
    return service_remove_fixture(&call, route_kind(request->route), request->parameter);
}

bool handler_post_reload(const struct request *request, struct reply *reply) {
    struct call call = request_call_in_turn(request);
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
