#include "server/http/dispatch.h"

#include "contract/records.h"
#include "server/http/header_room.h"
#include "server/http/routes.h"
#include "server/service/tenants.h"
#include "server/stated_limits.h"
#include "util/masking/masking.h"
#include "util/text/unicode.h"

#include <microhttpd.h>
#include <stdio.h>

/* `in_path` is what follows /t/, and has a NULL start if the path has no such part. */
static bool read_tenant(struct request *request, struct span in_path) {
    const char *name;
    if (request->call.tenant) /* its port has decided */
        return true;
    if (in_path.start) {
        if (!request_decode(&name, request, in_path))
            return false;
    } else {
        name = request_header(request, "X-Tenant-Id");
        if (!name || !*name) {
            request->call.tenant = DEFAULT_TENANT;
            return true;
        }
        if (request_header_conflicts(request->connection, "X-Tenant-Id"))
            return FAIL(request->call.diag, "the request has two different X-Tenant-Id headers");
    }
    if (!service_check_tenant_name(name, request->call.diag))
        return false;
    request->call.tenant = name;
    return true;
}

static const struct route *find_route(const char *method, struct span path,
                                      struct span *parameter) {
    for (const struct route *route = route_table; route < route_table + route_count; route++)
        if (route_fits(route, path, parameter) && strcmp(route->method, method) == 0)
            return route;
    return NULL;
}

enum { ALLOW_SIZE = 64 };

/* The value of an Allow header; empty if no route has this path. */
static void list_methods(char allow[ALLOW_SIZE], struct span path) {
    struct span parameter;
    size_t used = 0;
    allow[0] = '\0';
    for (const struct route *route = route_table; route < route_table + route_count; route++) {
        if (!route_fits(route, path, &parameter) || strstr(allow, route->method))
            continue;
        const char *methods = strcmp(route->method, "GET") == 0 ? "GET, HEAD" : route->method;
        used += (size_t)snprintf(allow + used, ALLOW_SIZE - used, "%s, ", methods);
    }
    if (used)
        snprintf(allow + used, ALLOW_SIZE - used, "OPTIONS");
}

/* Any path passes a preflight, so that a browser's script can read the 404 that follows. */
static bool answer_options(const struct request *request, struct span path, struct reply *reply) {
    char allow[ALLOW_SIZE];
    list_methods(allow, path);
    reply->code = MHD_HTTP_NO_CONTENT;
    reply_header(reply, "Allow", *allow ? arena_text(request->call.arena, allow) : "OPTIONS");
    if (!request_is_for_mock(request))
        access_add_preflight_headers(request, reply);
    return true;
}

/* The real service has these, but too little of them is published to build from. */
static bool is_unmocked(struct span path) {
    return span_is(path, "/mcp") || span_starts_with(path, "/mcp/") ||
           span_starts_with(path, "/api/retrieval/");
}

static bool refuse_route(const struct request *request, struct span path, struct reply *reply) {
    char allow[ALLOW_SIZE];
    if (is_unmocked(path)) {
        reply->error_code = MHD_HTTP_NOT_IMPLEMENTED;
        return FAIL_AS(request->call.diag, CAUSE_UNPROCESSABLE,
                       "%.300s is a route of the real service, but is not mocked", request->path);
    }
    request->operation->event.outcome = OUTCOME_UNKNOWN_ROUTE;
    list_methods(allow, path);
    if (*allow) {
        reply->error_code = MHD_HTTP_METHOD_NOT_ALLOWED;
        reply_header(reply, "Allow", arena_text(request->call.arena, allow));
        return FAIL(request->call.diag, "%.20s is not allowed on %.300s; it takes %s",
                    request->method, request->path, allow);
    }
    return FAIL_AS(request->call.diag, CAUSE_NOT_FOUND, "there is no route %.20s %.300s",
                   request->method, request->path);
}

static int16_t code_for(enum error_cause cause) {
    static const int16_t codes[] = {
        [CAUSE_INPUT] = 400,        [CAUSE_TOO_LARGE] = 413, [CAUSE_FORBIDDEN] = 403,
        [CAUSE_NOT_FOUND] = 404,    [CAUSE_CONFLICT] = 409,  [CAUSE_CAPACITY] = 507,
        [CAUSE_STORAGE] = 507,      [CAUSE_SYSTEM] = 500,    [CAUSE_MEMORY] = 500,
        [CAUSE_UNPROCESSABLE] = 422};
    return codes[cause];
}

/* Every reply of a control route passes through here, so that no route can forget it. */
static void mask_secrets(const struct request *request, struct reply *reply) {
    if (request->area != AREA_CONTROL || request->settings->keeps_secrets || reply->is_as_written)
        return;
    struct buffer masked = {.failed = reply->body->failed};
    masking_add_document(&masked, span_of_buffer(reply->body));
    buffer_free(reply->body);
    *reply->body = masked;
}

static void write_error(const struct request *request, struct reply *reply) {
    int16_t code = code_for(request->call.diag->cause);
    if (reply->error_code)
        code = reply->error_code;
    reply_start_over(reply, code);
    if (!request_is_for_mock(request)) {
        reply->content_type = PLAIN_TEXT;
        buffer_format(reply->body, "%s\n", request->call.diag->first);
        return;
    }
    struct emitter json = reply_json(reply);
    reply->content_type = "application/problem+json";
    emit_text(emit_key(&json, "type"), "about:blank");
    emit_text(emit_key(&json, "title"), record_reason_phrase(code));
    emit_int(emit_key(&json, "status"), code);
    emit_text(emit_key(&json, "detail"), request->call.diag->first);
    if (reply->lists_every_error)
        emit_texts(emit_key(&json, "lines"), reply->warnings);
    emit_close(&json, '}');
    mask_secrets(request, reply);
}

static void add_common_headers(const struct request *request, struct reply *reply) {
    if (request_is_for_mock(request))
        reply_header(reply, "Cache-Control", "no-store");
    else
        access_add_cors_headers(request, reply);
    if (!request->operation->is_cacheable)
        reply_header(reply, "X-Content-Type-Options", "nosniff");
}

static void keep_warning(void *context, bool is_warning, const char *line) {
    enum { MOST_BYTES = 64 * 1024 };
    const struct reply *reply = context;
    if ((!is_warning && !reply->lists_every_error) || reply->warnings->size >= MOST_BYTES)
        return;
    if (is_warning && reply->lists_every_error)
        buffer_add(reply->warnings, "warning: ");
    buffer_append(reply->warnings, line, strlen(line) + 1);
}

/* A script must not move if its reply cannot be sent. So this looks at that reply, as HEAD does.
 * Any other fault is left for the real call to report. */
static bool check_room_for_step(const struct request *request, struct reply *reply) {
    struct request look = *request;
    struct operation operation = {.event = request->operation->event};
    struct diagnostics ignored = {0};
    struct buffer body = {0};
    struct reply next = {.code = MHD_HTTP_OK, .body = &body};
    operation.event.only_looks = true;
    look.operation = &operation;
    look.call.operation = &operation;
    look.call.diag = &ignored;
    bool has_reply = request->route->handle(&look, &next);
    add_common_headers(&look, &next);
    bool ok = !has_reply || header_room_check(request, &next);
    if (!ok)
        reply->error_code = next.error_code;
    service_release(&operation);
    buffer_free(&body);
    return ok;
}

static bool run_handler(const struct request *request, struct reply *reply) {
    bool moves_one_step =
        request->route->operation == OPERATION_STATUS || request->route->traits & DEFERS;
    if (moves_one_step && request->operation->state != OPERATION_WAITS &&
        header_room_is_short(request) && !check_room_for_step(request, reply))
        return false;
    if (!request->route->handle(request, reply))
        return false;
    mask_secrets(request, reply);
    if (reply->body->failed)
        return FAIL_NO_MEMORY(request->call.diag);
    return true;
}

/* This comes before access is checked, since a request that is refused is still about its task. */
static bool read_parameter(struct request *request, struct span parameter) {
    if (!parameter.start)
        return true;
    /* Routing has cut any trailing slash off the path, but it is still there after the span. */
    bool has_slashes = memchr(parameter.start, '/', parameter.length) != NULL;
    if (request->route->traits & URL_AS_ID && has_slashes &&
        parameter.start[parameter.length] == '/')
        parameter.length++;
    if (!request_decode(&request->parameter, request, parameter))
        return false;
    struct event *event = &request->operation->event;
    if (event->operation != OPERATION_OTHER && event->operation != OPERATION_START)
        event->task = request->parameter;
    return true;
}

static bool choose_turn(struct request *request) {
    const char *scope = NULL;
    if (request->route->traits & SCOPED && !request_query(&scope, request, "scope"))
        return false;
    bool is_base = scope && text_same_word(scope, "base");
    if (scope && !is_base && !text_same_word(scope, "tenant"))
        return FAIL(request->call.diag, "unknown scope \"%.60s\"; expected base or tenant", scope);
    bool is_for_all = is_base || request->route->traits & SERVER_WIDE ||
                      (request->route->traits & COUNTS_ALL && request_has_flag(request, "counts"));
    request->turn = is_for_all ? ALL_TENANTS : request->call.tenant;
    return true;
}

static bool handle(struct request *request, struct span path, struct span parameter,
                   struct reply *reply) {
    if (!header_room_check(request, reply))
        return false;
    if (!request->route && strcmp(request->method, "OPTIONS") == 0)
        return answer_options(request, path, reply);
    if (request->route && !read_parameter(request, parameter))
        return false;
    if (!access_is_granted(request, reply))
        return false;
    if (!request->route)
        return refuse_route(request, path, reply);
    if (!choose_turn(request))
        return false;
    if (request->route->traits & QUICK)
        return run_handler(request, reply);
    request->operation->state = OPERATION_NEEDS_TURN;
    return true;
}

static enum area area_of(const struct route *route, struct span path) {
    if (route)
        return route->area;
    return span_starts_with(path, "/_mock") ? AREA_CONTROL : AREA_SERVICE;
}

/* libmicrohttpd has left the escapes alone, but has made each plus a space. */
static void add_as_sent(struct buffer *query, const char *text) {
    for (; *text; text++)
        buffer_put(query, (char)(*text == ' ' ? '+' : *text));
}

static enum MHD_Result add_argument(void *query, enum MHD_ValueKind kind, const char *key,
                                    const char *value) {
    (void)kind;
    if (((struct buffer *)query)->size)
        buffer_put(query, '&');
    add_as_sent(query, key);
    if (value) {
        buffer_put(query, '=');
        add_as_sent(query, value);
    }
    return MHD_YES;
}

static enum MHD_Result add_header(void *headers, enum MHD_ValueKind kind, const char *name,
                                  size_t name_length, const char *value, size_t value_length) {
    (void)kind, (void)value_length;
    if (header_room_added(value))
        return MHD_YES;
    buffer_append(headers, name, name_length + 1);
    buffer_append(headers, value, strlen(value) + 1);
    return MHD_YES;
}

/* As much as the journal keeps. A character of UTF-8 is kept whole or not at all. */
static struct span start_of_body(struct span body) {
    size_t kept = span_first(body, MAX_JOURNAL_BODY_BYTES).length;
    for (int i = 0; i < 3 && kept < body.length && unicode_is_continuation(body.start[kept]); i++)
        kept--;
    return span_first(body, kept);
}

/* Gives the event its query, headers and body. Without memory, they are only left out. */
static void copy_texts_to_event(const struct request *request) {
    struct event *event = &request->operation->event;
    struct buffer *texts = request->texts;
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_argument, texts);
    buffer_put(texts, '\0');
    size_t headers_at = texts->size;
    MHD_get_connection_values_n(request->connection, MHD_HEADER_KIND, add_header, texts);
    size_t body_at = texts->size;
    buffer_append(texts, request->body.start, start_of_body(request->body).length);
    buffer_put(texts, '\0');
    event->body_size = (uint32_t)request->body.length;
    if (texts->failed)
        return;
    event->query = texts->data[0] ? texts->data : NULL;
    event->headers = (struct span){texts->data + headers_at, body_at - headers_at};
    event->body = texts->data[body_at] ? texts->data + body_at : NULL;
}

static void log_request(const struct request *request) {
    struct buffer raw = {0};
    char line[2 * DIAGNOSTIC_SIZE];
    buffer_format(&raw, "[%s] ", request->call.tenant ? request->call.tenant : "?");
    event_describe(&raw, &request->operation->event);
    unicode_copy_printable(line, sizeof line, buffer_text(&raw));
    buffer_free(&raw);
    request->settings->log_request(request->settings->log_context, line);
}

static void complete_reply(const struct request *request, struct reply *reply) {
    if (!reply->has_failed) {
        add_common_headers(request, reply);
        if (header_room_check(request, reply))
            return;
        reply->header_count = 0;
        reply->has_failed = true;
    }
    request->operation->is_cacheable = false;
    write_error(request, reply);
    add_common_headers(request, reply);
}

static void finish(const struct request *request, struct reply *reply) {
    const struct call *call = &request->call;
    struct event *event = &request->operation->event;
    request->operation->state = OPERATION_PERFORMED;
    if (!request->operation->cached_reply)
        complete_reply(request, reply);
    event->code = reply->code;
    event->was_refused = reply->has_failed;
    event->error = call->diag->count ? call->diag->first : NULL;
    if (call->operation)
        service_finish(call, reply->body->size);
    /* A container's health check must not keep the default tenant alive. */
    else if (call->tenant && (request_is_for_mock(request) || request->has_tenant_in_path))
        service_touch_tenant(call);
    if (reply->code >= 400) {
        uint64_t number = event->number ? event->number : service_new_request_number(call->service);
        reply_header(reply, "X-Trace-Id", arena_format(call->arena, TRACE_ID_FORMAT, number));
    }
    if (request->settings->log_request)
        log_request(request);
}

static bool is_journalled(const struct request *request) {
    return !request_is_for_mock(request) &&
           !(request->route && request->route->traits & UNJOURNALLED);
}

static bool admit(struct request *request, struct span tenant, struct refusal refusal,
                  struct reply *reply) {
    /* A page of another site gets no tenant, so its request leaves no trace. */
    if (!access_check_origin(request, reply) || !read_tenant(request, tenant))
        return false;
    if (is_journalled(request)) {
        request->call.operation = request->operation;
        copy_texts_to_event(request);
    }
    if (!refusal.code)
        return true;
    bool is_clients_fault = refusal.code < 500 && refusal.code != MHD_HTTP_REQUEST_TIMEOUT;
    reply->error_code = refusal.code;
    return FAIL_AS(request->call.diag, is_clients_fault ? CAUSE_INPUT : CAUSE_CAPACITY, "%s",
                   refusal.reason);
}

void dispatch_begin(struct request *request, struct refusal refusal, struct reply *reply) {
    struct event *event = &request->operation->event;
    struct span tenant;
    struct span parameter = {0};
    struct span path = route_strip_tenant(span_of(request->path), &tenant);
    request->is_head = strcmp(request->method, "HEAD") == 0;
    request->route = find_route(request->is_head ? "GET" : request->method, path, &parameter);
    request->area = area_of(request->route, path);
    request->has_tenant_in_path = tenant.start != NULL;
    request->trusted_origin = access_trusted_origin(request);
    request->header_room = header_room_left_by(request);
    request->call.diag->listener = keep_warning;
    request->call.diag->context = reply;
    event->method = request->method;
    event->path = request->path;
    event->only_looks = request->is_head;
    event->step = event->route_step = NOT_SET;
    if (request->route) {
        event->operation = request->route->operation;
        event->is_v3 = request->route->traits & API_V3;
    }
    reply->code = MHD_HTTP_OK;
    reply->has_failed =
        !admit(request, tenant, refusal, reply) || !handle(request, path, parameter, reply);
    if (request->operation->state == OPERATION_PERFORMED)
        finish(request, reply);
}

void dispatch_in_turn(struct request *request, struct reply *reply) {
    request->call.has_turn = true;
    reply->has_failed = !run_handler(request, reply);
    if (reply->has_failed || request->operation->state != OPERATION_WAITS)
        finish(request, reply);
    request->call.has_turn = false;
}

void dispatch_give_up(struct request *request, struct reply *reply) {
    reply->has_failed = request->call.diag->count > 0;
    if (!reply->has_failed) {
        request->operation->event.outcome = OUTCOME_ABANDONED;
        reply->code = 0;
    }
    finish(request, reply);
}
