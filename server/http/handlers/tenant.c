/* The control routes about a tenant as a whole. */
#include "server/http/handlers.h"

#include "server/service/report.h"
#include "server/service/sweep.h"
#include "server/service/tenants.h"

bool handler_post_reset(const struct request *request, struct reply *reply) {
    struct emitter json = reply_json(reply);
    emit_close(&json, '}');
    return service_reset(&request->call);
}

bool handler_get_clock(const struct request *request, struct reply *reply) {
    struct clock_reading clock = service_read_clock(&request->call);
    struct emitter json = reply_json(reply);
    write_json_date(emit_key(&json, "Now"), clock.now);
    emit_bool(emit_key(&json, "Frozen"), clock.is_frozen);
    emit_close(&json, '}');
    return true;
}

static bool set_clock(const struct call *call, const json_t *command) {
    enum { FROZEN, ADVANCE_SEC };
    static const char *const keys[] = {[FROZEN] = "Frozen", [ADVANCE_SEC] = "AdvanceSec"};
    struct reader reader = {call->arena, call->diag, READ_FIXTURE};
    json_t *values[COUNT_OF(keys)];
    bool frozen = false;
    double seconds = 0;
    bool is_object = read_members(&reader, command, NULL, keys, COUNT_OF(keys), values);
    if (is_object && !values[FROZEN] && !values[ADVANCE_SEC])
        FAIL(call->diag, "expected Frozen, AdvanceSec or both");
    if (values[FROZEN]) {
        diagnostics_enter(call->diag, keys[FROZEN]);
        read_bool(&reader, values[FROZEN], &frozen);
        diagnostics_leave(call->diag);
    }
    if (values[ADVANCE_SEC]) {
        diagnostics_enter(call->diag, keys[ADVANCE_SEC]);
        read_seconds(&reader, values[ADVANCE_SEC], &seconds);
        diagnostics_leave(call->diag);
    }
    if (call->diag->count)
        return false;
    return service_set_clock(call, values[FROZEN] ? &frozen : NULL, seconds);
}

bool handler_post_clock(const struct request *request, struct reply *reply) {
    json_t *command = request_json(request);
    bool ok = command && set_clock(&request->call, command);
    json_decref(command);
    return ok && handler_get_clock(request, reply);
}

struct report_lists {
    struct emitter findings, warnings;
};

static void emit_finding(void *context, const struct finding *finding) {
    struct report_lists *lists = context;
    struct emitter *json = rule_is_warning(finding->rule) ? &lists->warnings : &lists->findings;
    emit_open(json, '{');
    emit_text(emit_key(json, "Rule"), rule_names[finding->rule]);
    emit_text(emit_key(json, "Task"), finding->task);
    emit_text(emit_key(json, "Message"), finding->message);
    emit_close(json, '}');
}

bool handler_get_report(const struct request *request, struct reply *reply) {
    struct buffer warnings = {0};
    struct report_lists lists = {reply_json(reply), {.out = &warnings}};
    struct emitter *json = &lists.findings;
    emit_open(emit_key(json, "Findings"), '[');
    service_report(&request->call, (struct finding_sink){.take = emit_finding, .context = &lists});
    emit_close(json, ']');
    emit_open(emit_key(json, "Warnings"), '[');
    emit_raw(json, buffer_text(&warnings));
    emit_close(json, ']');
    emit_close(json, '}');
    if (warnings.failed)
        reply->body->failed = true;
    buffer_free(&warnings);
    return true;
}

bool handler_get_tenants(const struct request *request, struct reply *reply) {
    struct strings names;
    if (!service_list_tenants(&names, &request->call, LIVE_TENANTS))
        return false;
    struct emitter json = reply_json(reply);
    emit_open(emit_key(&json, "Tenants"), '[');
    for (size_t i = 0; i < names.count; i++)
        emit_text(&json, names.items[i]);
    emit_close(&json, ']');
    emit_close(&json, '}');
    return true;
}

bool handler_delete_tenants(const struct request *request, struct reply *reply) {
    reply->outcome.code = 204;
    return sweep_all_tenants(&request->call);
}
