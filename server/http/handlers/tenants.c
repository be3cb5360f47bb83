/* The control routes about a tenant as a whole: its clock, its journal, its report and its reset.
 */
#include "server/service/tenants.h"
#include "server/http/routes.h"
#include "server/service/failures.h"
#include "server/service/reports.h"

#include <stdio.h>
#include <stdlib.h>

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

struct report {
    struct emitter lists[2]; /* by severity */
    int64_t limit;           /* of each rule's findings, and of its pending ones */
    uint64_t oldest_request;
    int64_t counts[RULE_COUNT][2]; /* by is_pending */
};

static void emit_finding(const struct finding_sink *sink, const struct finding *finding) {
    struct report *report = sink->context;
    struct emitter *json = &report->lists[finding->severity];
    if (++report->counts[finding->rule][finding->is_pending] > report->limit)
        return;
    emit_open(json, '{');
    emit_text(emit_key(json, "Rule"), fixture_rule_names[finding->rule]);
    emit_text(emit_key(json, "Task"), finding->task);
    emit_text(emit_key(json, "Message"), finding->message);
    emit_bool(emit_key(json, "Pending"), finding->is_pending);
    if (report->oldest_request && finding->request >= report->oldest_request)
        emit_int(emit_key(json, "Request"), (int64_t)finding->request);
    else
        emit_null(emit_key(json, "Request"));
    emit_close(json, '}');
}

static void emit_rule_counts(struct emitter *json, const struct report *report) {
    emit_open(json, '{');
    for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
        const int64_t *counts = report->counts[rule];
        if (counts[false] + counts[true] == 0)
            continue;
        emit_open(emit_key(json, fixture_rule_names[rule]), '{');
        emit_int(emit_key(json, "Total"), counts[false] + counts[true]);
        emit_int(emit_key(json, "Pending"), counts[true]);
        emit_close(json, '}');
    }
    emit_close(json, '}');
}

bool handler_get_report(const struct request *request, struct reply *reply) {
    struct journal_summary journal = service_summarise_journal(&request->call);
    struct buffer warnings = {0};
    struct report report = {.limit = INT64_MAX, .oldest_request = journal.oldest_number};
    if (!request_query_number(&report.limit, request, "limit", 0))
        return false;
    struct emitter *json = &report.lists[SEVERITY_FINDING];
    *json = reply_json(reply);
    report.lists[SEVERITY_WARNING].out = &warnings;
    emit_open(emit_key(json, "Findings"), '[');
    service_report(&request->call, (struct finding_sink){emit_finding, .context = &report});
    emit_close(json, ']');
    emit_open(emit_key(json, "Warnings"), '[');
    emit_raw(json, buffer_text(&warnings));
    emit_close(json, ']');
    emit_rule_counts(emit_key(json, "Counts"), &report);
    emit_int(emit_key(json, "Requests"), (int64_t)journal.requests);
    emit_bool(emit_key(json, "IsKnown"), journal.is_known);
    struct map selectors;
    service_read_coverage(&selectors, request->call.service, request->call.tenant);
    coverage_write(emit_key(json, "Coverage"), &selectors);
    map_free(&selectors, free);
    emit_text(emit_key(json, "Failure"), service_read_failure(&request->call));
    write_json_date(emit_key(json, "ServerStarted"), journal.server_started);
    emit_bool(emit_key(json, "WasRestored"), journal.was_restored);
    emit_close(json, '}');
    if (warnings.failed)
        reply->body->failed = true;
    buffer_free(&warnings);
    return true;
}

struct tenant_counts {
    int64_t findings, warnings, pending;
};

static void count_finding(const struct finding_sink *sink, const struct finding *finding) {
    struct tenant_counts *counts = sink->context;
    if (finding->is_pending)
        counts->pending++;
    else if (finding->severity == SEVERITY_WARNING)
        counts->warnings++;
    else
        counts->findings++;
}

static void emit_tenant_counts(const struct call *call, void *json) {
    struct tenant_counts counts = {0};
    service_report(call, (struct finding_sink){count_finding, .context = &counts});
    emit_open(json, '{');
    emit_text(emit_key(json, "Name"), call->tenant);
    emit_int(emit_key(json, "Findings"), counts.findings);
    emit_int(emit_key(json, "Warnings"), counts.warnings);
    emit_int(emit_key(json, "Pending"), counts.pending);
    emit_bool(emit_key(json, "HasFailed"), service_read_failure(call) != NULL);
    emit_close(json, '}');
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
    emit_open(emit_key(&json, "Counts"), '[');
    if (request_has_flag(request, "counts") &&
        !service_each_tenant(&request->call, 0, emit_tenant_counts, &json))
        return false;
    emit_close(&json, ']');
    emit_close(&json, '}');
    return true;
}

bool handler_delete_tenants(const struct request *request, struct reply *reply) {
    reply->code = 204;
    return service_reset_all(&request->call);
}

enum { DEFAULT_LIMIT = 1000 };

struct listing {
    struct event_filter filter;
    int64_t limit;

    struct emitter json;
    int64_t listed;
    uint64_t last_listed;
    bool has_more;
};

static bool read_query(struct listing *listing, const struct request *request) {
    const char *order;
    int64_t after = 0;
    int64_t before = 0;
    if (!request_query(&listing->filter.task, request, "task") ||
        !request_query(&order, request, "order") ||
        !request_query_number(&listing->limit, request, "limit", 1) ||
        !request_query_number(&after, request, "after", 0) ||
        !request_query_number(&before, request, "before", 1))
        return false;
    listing->filter.after = (uint64_t)after;
    listing->filter.before = (uint64_t)before;
    if (!order || text_same_word(order, "oldest"))
        return true;
    if (!text_same_word(order, "newest"))
        return FAIL(request->call.diag, "order must be oldest or newest, not \"%.60s\"", order);
    listing->filter.newest_first = true;
    return true;
}

static void emit_step(struct emitter *json, int32_t step) {
    if (step == NOT_SET)
        emit_null(json);
    else
        emit_int(json, step);
}

static void emit_headers(struct emitter *json, struct span headers) {
    const char *name, *value;
    emit_open(json, '{');
    while (event_next_header(&headers, &name, &value))
        emit_text(emit_any_key(json, name), value);
    emit_close(json, '}');
}

static void emit_event(struct emitter *json, const struct event *event) {
    char text[EVENT_REPLY_SIZE];
    emit_open(json, '{');
    emit_int(emit_key(json, "Number"), (int64_t)event->number);
    write_json_date(emit_key(json, "Time"), event->time);
    emit_text(emit_key(json, "Method"), event->method);
    emit_text(emit_key(json, "Path"), event->path);
    emit_text(emit_key(json, "Task"), event->task);
    emit_step(emit_key(json, "Step"), event->step);
    emit_text(emit_key(json, "Reply"), event_describe_reply(text, event));
    emit_int(emit_key(json, "Code"), event->code);
    snprintf(text, sizeof text, TRACE_ID_FORMAT, event->number);
    emit_text(emit_key(json, "TraceId"), text);
    emit_step(emit_key(json, "RouteStep"), event->route_step);
    emit_int(emit_key(json, "Connection"), (int64_t)event->connection);
    emit_text(emit_key(json, "Operation"), event_operation_names[event->operation]);
    emit_text(emit_key(json, "Url"), event->url);
    emit_text(emit_key(json, "Selectors"), event->selectors);
    emit_text(emit_key(json, "Query"), event->query);
    emit_headers(emit_key(json, "Headers"), event->headers);
    emit_text(emit_key(json, "Body"), event->body);
    emit_int(emit_key(json, "BodyBytes"), event->body_size);
    emit_close(json, '}');
}

static bool list_event(void *context, const struct event *event) {
    struct listing *listing = context;
    listing->has_more = listing->listed == listing->limit;
    if (listing->has_more)
        return false;
    emit_event(&listing->json, event);
    listing->listed++;
    listing->last_listed = event->number;
    return true;
}

bool handler_get_requests(const struct request *request, struct reply *reply) {
    struct listing listing = {.limit = DEFAULT_LIMIT};
    struct emitter *json = &listing.json;
    uint64_t dropped;
    if (!read_query(&listing, request))
        return false;
    *json = reply_json(reply);
    emit_open(emit_key(json, "Requests"), '[');
    if (!service_each_event(&dropped, &request->call, listing.filter, list_event, &listing))
        return false;
    emit_close(json, ']');
    emit_int(emit_key(json, "Dropped"), (int64_t)dropped);
    if (listing.has_more && !listing.filter.newest_first)
        emit_int(emit_key(json, "Next"), (int64_t)listing.last_listed);
    else
        emit_null(emit_key(json, "Next"));
    emit_close(json, '}');
    return true;
}
