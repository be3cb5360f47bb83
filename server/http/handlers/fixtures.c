/* The control routes that look at tasks, Matches, pages and Routes. */
#include "server/http/handlers.h"

#include "contract/states.h"
#include "server/fixtures/writer.h"
#include "server/http/routes.h"
#include "server/service/fixtures.h"
#include "server/service/labels.h"
#include "server/service/tasks.h"

enum { DEFAULT_PAGE_SIZE = 100, LARGEST_PAGE_SIZE = 10000 };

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
    filter->state = state_text && filter->kind == KIND_TASK ? state : NULL;
    if (state_text && !state_parse(state, span_of(state_text)))
        return FAIL(request->call.diag, "unknown state \"%.60s\"; expected " STATE_NAMES,
                    state_text);
    return true;
}

static bool emit_outcome(struct emitter *json, const struct task_summary *task,
                         const struct call *call) {
    struct step_label label;
    if (!service_label_step(&label, call, task->id, task->step, &task->plan))
        return false;
    emit_text(emit_key(json, "Outcome"), label.text);
    emit_text(emit_key(json, "Kind"), label.kind);
    return true;
}

static void emit_item(struct emitter *json, enum fixture_kind kind,
                      const struct task_summary *task) {
    emit_text(emit_key(json, fixture_id_keys[kind]), task->id);
    if (kind == KIND_TASK) {
        emit_text(emit_key(json, "Url"), task->url);
        emit_state(json, task);
        emit_int(emit_key(json, "Polls"), (int64_t)task->polls);
        emit_lineage(json, task);
    }
}

static bool list(const struct request *request, struct task_filter filter, bool with_outcomes,
                 struct reply *reply) {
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
        emit_item(&json, filter.kind, &page.items[i]);
        if (with_outcomes && !emit_outcome(&json, &page.items[i], &request->call))
            return false;
        emit_close(&json, '}');
    }
    emit_close(&json, ']');
    emit_text(emit_key(&json, "Next"), page.has_more ? page.items[page.count - 1].id : NULL);
    emit_int(emit_key(&json, "Total"), (int64_t)page.total);
    emit_close(&json, '}');
    return true;
}

bool handler_get_list(const struct request *request, struct reply *reply) {
    return list(request, (struct task_filter){.kind = route_kind(request->route)}, false, reply);
}

bool handler_inspect_tasks(const struct request *request, struct reply *reply) {
    return list(request, (struct task_filter){.kind = KIND_TASK, .is_natural = true}, true, reply);
}

static void emit_task(struct emitter *json, const struct task_summary *task,
                      const struct fixture *fixture) {
    fixture_write(emit_key(json, "Fixture"), fixture);
    emit_state(json, task);
    emit_int(emit_key(json, "Step"), (int64_t)task->step);
    emit_int(emit_key(json, "Polls"), (int64_t)task->polls);
    emit_lineage(json, task);
}

bool handler_get_task(const struct request *request, struct reply *reply) {
    struct task_summary task;
    struct fixture fixture;
    if (!service_look_at_task(&task, &fixture, &request->call, request->parameter))
        return false;
    struct emitter json = reply_json(reply);
    reply->is_as_written = !task.is_from_client;
    emit_task(&json, &task, &fixture);
    emit_close(&json, '}');
    return true;
}

bool handler_inspect_task(const struct request *request, struct reply *reply) {
    const char *id;
    struct task_summary task;
    struct fixture fixture;
    if (!request_require_query(&id, request, "id") ||
        !service_look_at_task(&task, &fixture, &request->call, id) ||
        !service_add_item_page(&fixture, &request->call))
        return false;
    struct emitter json = reply_json(reply);
    reply->is_as_written = !task.is_from_client;
    emit_task(&json, &task, &fixture);
    emit_real(emit_key(&json, "SecondsLeft"), task.seconds_left);
    emit_bool(emit_key(&json, "NeedsAuth"), request->settings->auth != NULL);
    emit_close(&json, '}');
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
