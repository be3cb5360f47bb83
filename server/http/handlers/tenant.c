/* The control routes about a tenant as a whole. */
#include "server/http/handlers.h"

#include "server/service/changes.h"
#include "server/service/report.h"
#include "server/state/tenants.h"

#include <inttypes.h>
#include <stdio.h>

enum { DEFAULT_REQUESTS_LIMIT = 1000 };

bool post_reset(const struct request *request, struct reply *reply) {
    struct emitter json = reply_json(reply);
    emit_close(&json, '}');
    return tenant_reset(request->call.world, request->call.tenant, request->call.diag);
}

bool get_clock(const struct request *request, struct reply *reply) {
    const struct tenant *tenant = tenant_view(request->call.world, request->call.tenant);
    struct emitter json = reply_json(reply);
    write_json_date(emit_key(&json, "Now"), tenant_now(request->call.world, tenant));
    emit_bool(emit_key(&json, "Frozen"), tenant->clock.frozen);
    emit_close(&json, '}');
    return true;
}

static bool set_clock(const struct request *request, const json_t *command) {
    static const char *const keys[] = {"Frozen", "AdvanceSec"};
    struct reader reader = {request->call.arena, request->call.diag, READ_FIXTURE};
    json_t *values[COUNT_OF(keys)];
    bool frozen = false;
    double seconds = 0;
    if (read_members(&reader, command, NULL, keys, COUNT_OF(keys), values) && !values[0] &&
        !values[1])
        FAIL(request->call.diag, "expected Frozen, AdvanceSec or both");
    diagnostics_enter(request->call.diag, keys[0]);
    if (values[0])
        read_bool(&reader, values[0], &frozen);
    diagnostics_leave(request->call.diag);
    diagnostics_enter(request->call.diag, keys[1]);
    if (values[1])
        read_seconds(&reader, values[1], &seconds);
    diagnostics_leave(request->call.diag);
    struct tenant *tenant =
        request->call.diag->count
            ? NULL
            : tenant_get(request->call.world, request->call.tenant, request->call.diag);
    if (!tenant)
        return false;
    wds_date now = state_now(request->call.world);
    if (values[0])
        clock_set_frozen(&tenant->clock, frozen, now);
    clock_advance(&tenant->clock, seconds, now);
    return true;
}

bool post_clock(const struct request *request, struct reply *reply) {
    json_t *command = request_json(request);
    bool ok = command && set_clock(request, command) && get_clock(request, reply);
    json_decref(command);
    return ok;
}

static void emit_entry(struct emitter *json, const struct journal_entry *entry) {
    char text[OUTCOME_TEXT_SIZE];
    emit_open(json, '{');
    emit_int(emit_key(json, "Number"), (int64_t)entry->number);
    write_json_date(emit_key(json, "Time"), entry->time);
    emit_text(emit_key(json, "Method"), entry->text);
    emit_text(emit_key(json, "Path"), journal_path(entry));
    emit_text(emit_key(json, "Task"), journal_task(entry));
    if (entry->outcome.step == NOT_SET)
        emit_null(emit_key(json, "Step"));
    else
        emit_int(emit_key(json, "Step"), entry->outcome.step);
    emit_text(emit_key(json, "Reply"), outcome_text(text, &entry->outcome));
    emit_int(emit_key(json, "Code"), entry->outcome.code);
    snprintf(text, sizeof text, "%016" PRIx64, entry->number);
    emit_text(emit_key(json, "TraceId"), text);
    emit_close(json, '}');
}

bool get_requests(const struct request *request, struct reply *reply) {
    const struct journal *journal = &request->call.world->journal;
    const struct tenant *tenant = tenant_view(request->call.world, request->call.tenant);
    const char *task, *order;
    int64_t limit = DEFAULT_REQUESTS_LIMIT, after = 0;
    if (!request_query(&task, request, "task") || !request_query(&order, request, "order") ||
        !request_query_number(&limit, request, "limit", 1) ||
        !request_query_number(&after, request, "after", 0))
        return false;
    bool newest_first = order && ascii_same_word(order, "newest");
    if (order && !newest_first && !ascii_same_word(order, "oldest"))
        return FAIL(request->call.diag, "order must be oldest or newest, not \"%.60s\"", order);

    struct emitter json = reply_json(reply);
    uint64_t kept = 0, last_listed = 0;
    emit_open(emit_key(&json, "Requests"), '[');
    for (size_t i = 0; i < journal->count; i++) {
        const struct journal_entry *entry =
            journal_at(journal, newest_first ? journal->count - 1 - i : i);
        if (entry->tenant_serial != tenant->serial)
            continue;
        kept++;
        if (entry->number <= (uint64_t)after ||
            (task && (!journal_task(entry) || strcmp(journal_task(entry), task) != 0)))
            continue;
        if (limit-- > 0) {
            emit_entry(&json, entry);
            last_listed = entry->number;
        }
    }
    emit_close(&json, ']');
    emit_int(emit_key(&json, "Dropped"), (int64_t)(tenant->request_count - kept));
    if (limit < 0 && !newest_first)
        emit_int(emit_key(&json, "Next"), (int64_t)last_listed);
    else
        emit_null(emit_key(&json, "Next"));
    emit_close(&json, '}');
    return true;
}

static void emit_finding(void *context, const struct finding *finding) {
    struct emitter *json = context;
    emit_open(json, '{');
    emit_text(emit_key(json, "Rule"), finding_rule_names[finding->rule]);
    emit_text(emit_key(json, "Task"), finding->task);
    emit_text(emit_key(json, "Message"), finding->message);
    emit_close(json, '}');
}

bool get_report(const struct request *request, struct reply *reply) {
    struct emitter json = reply_json(reply);
    emit_open(emit_key(&json, "Findings"), '[');
    report_of_tenant(request->call.world, request->call.tenant,
                     (struct finding_sink){emit_finding, &json});
    emit_close(&json, ']');
    emit_close(&json, '}');
    return true;
}

bool get_tenants(const struct request *request, struct reply *reply) {
    struct emitter json = reply_json(reply);
    emit_open(emit_key(&json, "Tenants"), '[');
    MAP_EACH (struct tenant, tenant, &request->call.world->tenants) {
        emit_text(&json, tenant->link.key);
    }
    emit_close(&json, ']');
    emit_close(&json, '}');
    return true;
}
