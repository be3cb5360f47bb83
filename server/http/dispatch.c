#include "server/http/dispatch.h"

#include "contract/records.h"
#include "server/http/access.h"
#include "server/http/cors.h"
#include "server/http/header_room.h"
#include "server/http/request_log.h"
#include "server/http/route_script.h"
#include "server/http/routes.h"
#include "server/service/route_steps.h"
#include "server/service/tenants.h"
#include "util/masking/masking.h"

#include <microhttpd.h>
#include <stdio.h>

/* `in_path` is what follows /t/, and has a NULL start if the path has no such part. */
static bool read_tenant(struct request *request, struct span in_path) {
    const char *name;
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
    reply->outcome.code = MHD_HTTP_NO_CONTENT;
    reply_header(reply, "Allow", *allow ? arena_text(request->call.arena, allow) : "OPTIONS");
    if (!request_is_for_mock(request))
        cors_add_preflight_headers(request, reply);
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
        reply->outcome.code = MHD_HTTP_NOT_IMPLEMENTED;
        return FAIL(request->call.diag, "%.300s is a route of the real service, but is not mocked",
                    request->path);
    }
    list_methods(allow, path);
    if (*allow) {
        reply->outcome.code = MHD_HTTP_METHOD_NOT_ALLOWED;
        reply_header(reply, "Allow", arena_text(request->call.arena, allow));
        return FAIL(request->call.diag, "%.20s is not allowed on %.300s; it takes %s",
                    request->method, request->path, allow);
    }
    return FAIL_AS(request->call.diag, CAUSE_NOT_FOUND, "there is no route %.20s %.300s",
                   request->method, request->path);
}

static int16_t code_for(enum error_cause cause) {
    static const int16_t codes[] = {
        [CAUSE_INPUT] = 400,    [CAUSE_TOO_LARGE] = 413, [CAUSE_NOT_FOUND] = 404,
        [CAUSE_CONFLICT] = 409, [CAUSE_CAPACITY] = 507,  [CAUSE_STORAGE] = 507,
        [CAUSE_SYSTEM] = 500,   [CAUSE_MEMORY] = 500,    [CAUSE_UNPROCESSABLE] = 422};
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
    int16_t code = reply->outcome.code;
    if (code < 400 || request->call.diag->cause != CAUSE_INPUT)
        code = code_for(request->call.diag->cause);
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
    emit_close(&json, '}');
    mask_secrets(request, reply);
}

static void add_common_headers(const struct request *request, struct reply *reply) {
    if (reply->outcome.code >= 400)
        reply_header(reply, "X-Trace-Id",
                     arena_format(request->call.arena, TRACE_ID_FORMAT, request->number));
    if (request_is_for_mock(request))
        reply_header(reply, "Cache-Control", "no-store");
    else
        cors_add_headers(request, reply);
    if (!reply->poll.is_cacheable)
        reply_header(reply, "X-Content-Type-Options", "nosniff");
}

static void keep_warning(void *context, bool is_warning, const char *line) {
    enum { MOST_BYTES = 64 * 1024 };
    struct buffer *warnings = context;
    if (is_warning && warnings->size < MOST_BYTES)
        buffer_append(warnings, line, strlen(line) + 1);
}

/* A script must not move if its reply cannot be sent. So this looks at that reply, as HEAD does.
 * Any other fault is left for the real call to report. */
static bool check_room_for_step(const struct request *request, struct reply *reply) {
    struct request look = *request;
    struct diagnostics ignored = {0};
    struct buffer body = {0};
    struct reply next = {.body = &body, .outcome = reply->outcome};
    look.is_head = true;
    look.call.diag = &ignored;
    bool has_reply = request->route->handle(&look, &next);
    add_common_headers(request, &next);
    bool ok = !has_reply || header_room_check(request, &next);
    if (!ok)
        reply->outcome.code = next.outcome.code;
    service_end_poll(&next.poll);
    buffer_free(&body);
    return ok;
}

static bool run_handler(const struct request *request, struct reply *reply) {
    bool moves_one_step = request->route->traits & (POLL | DEFERS);
    if (moves_one_step && header_room_is_short(request) && !check_room_for_step(request, reply))
        return false;
    if (!request->route->handle(request, reply))
        return false;
    mask_secrets(request, reply);
    if (reply->body->failed)
        return FAIL_NO_MEMORY(request->call.diag);
    return true;
}

/* This comes before access is checked, since a request that is refused is still about its task. */
static bool read_parameter(struct request *request, struct span parameter, struct reply *reply) {
    if (!parameter.start)
        return true;
    /* Routing has cut any trailing slash off the path, but it is still there after the span. */
    bool has_slashes = memchr(parameter.start, '/', parameter.length) != NULL;
    if (request->route->traits & URL_AS_ID && has_slashes &&
        parameter.start[parameter.length] == '/')
        parameter.length++;
    if (!request_decode(&request->parameter, request, parameter))
        return false;
    if (request->script_name != ROUTE_COUNT && request->script_name != ROUTE_START)
        reply->task = request->parameter;
    return true;
}

static bool take_route_step(const struct request *request, struct reply *reply) {
    if (request->script_name == ROUTE_COUNT)
        return true;
    return service_take_route_step(&reply->route_step, &request->call, request->script_name,
                                   !request->is_head);
}

static bool choose_turn(struct request *request) {
    const char *scope = NULL;
    if (request->route->traits & SCOPED && !request_query(&scope, request, "scope"))
        return false;
    bool is_base = scope && ascii_same_word(scope, "base");
    if (scope && !is_base && !ascii_same_word(scope, "tenant"))
        return FAIL(request->call.diag, "unknown scope \"%.60s\"; expected base or tenant", scope);
    request->turn =
        is_base || request->route->traits & SERVER_WIDE ? ALL_TENANTS : request->call.tenant;
    return true;
}

static bool handle(struct request *request, struct span path, struct span parameter,
                   struct reply *reply) {
    if (!header_room_check(request, reply))
        return false;
    if (!request->route && strcmp(request->method, "OPTIONS") == 0)
        return answer_options(request, path, reply);
    if (request->route && !read_parameter(request, parameter, reply))
        return false;
    if (!access_is_granted(request, reply))
        return false;
    if (!request->route)
        return refuse_route(request, path, reply);
    if (!choose_turn(request) || !take_route_step(request, reply))
        return false;
    if (reply->route_step && !reply->route_step->step.plan.passes)
        return true;
    if (request->route->traits & QUICK)
        return run_handler(request, reply);
    reply->needs_turn = true;
    return true;
}

static enum area area_of(const struct route *route, struct span path) {
    if (route)
        return route->area;
    return span_starts_with(path, "/_mock") ? AREA_CONTROL : AREA_SERVICE;
}

void dispatch_begin(struct request *request, struct refusal refusal, struct reply *reply) {
    struct span tenant;
    struct span parameter = {0};
    struct span path = route_strip_tenant(span_of(request->path), &tenant);
    request->is_head = strcmp(request->method, "HEAD") == 0;
    request->route = find_route(request->is_head ? "GET" : request->method, path, &parameter);
    request->script_name = route_script_name(request->route);
    request->area = area_of(request->route, path);
    request->has_tenant_in_path = tenant.start != NULL;
    request->trusted_origin = cors_trusted_origin(request);
    request->header_room = header_room_left_by(request);
    request->call.diag->listener = keep_warning;
    request->call.diag->context = reply->warnings;
    int code = refusal.code ? refusal.code : MHD_HTTP_OK;
    reply->outcome = (struct outcome){.code = (int16_t)code, .step = NOT_SET};
    reply->plan = (struct step_plan)ONE_POLL;

    /* A page of another site gets no tenant, so its request leaves no trace. */
    if (!access_check_origin(request, reply) || !read_tenant(request, tenant)) {
        reply->has_failed = true;
    } else if (refusal.code) {
        FAIL(request->call.diag, "%s", refusal.reason);
        reply->has_failed = true;
    } else {
        reply->has_failed = !handle(request, path, parameter, reply);
    }
}

void dispatch_in_turn(struct request *request, struct reply *reply) {
    request->call.has_turn = true;
    reply->run_again_ms = 0;
    reply->has_failed = !run_handler(request, reply);
    request->call.has_turn = false;
}

static bool is_journalled(const struct request *request) {
    if (request_is_for_mock(request) || !request->call.tenant)
        return false;
    return !request->route || !(request->route->traits & UNJOURNALLED);
}

/* A container's health check must not keep the default tenant alive. */
static bool uses_tenant(const struct request *request) {
    return request->call.tenant && (request_is_for_mock(request) || request->has_tenant_in_path);
}

static void complete(const struct request *request, struct reply *reply) {
    if (!reply->has_failed) {
        add_common_headers(request, reply);
        if (header_room_check(request, reply))
            return;
        reply->header_count = 0;
        reply->has_failed = true;
    }
    write_error(request, reply);
    add_common_headers(request, reply);
}

void dispatch_finish(const struct request *request, struct reply *reply) {
    if (!reply->poll.cached_reply) {
        route_script_replace_reply(request, reply);
        complete(request, reply);
        route_script_delay_and_cut(reply);
    }
    reply->is_journalled = is_journalled(request);
    if (reply->is_journalled)
        request_log_to_journal(request, reply);
    else if (uses_tenant(request))
        service_touch_tenant(&request->call);
    if (request->settings->log_request)
        request_log_print(request, reply);
}
