#include "server/http/request_log.h"

#include "contract/records.h"
#include "server/http/header_room.h"
#include "server/http/route_script.h"
#include "server/service/journal.h"
#include "util/text/unicode.h"

#include <microhttpd.h>
#include <stdio.h>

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
                                  const char *value) {
    (void)kind;
    if (header_room_added(value))
        return MHD_YES;
    buffer_append(headers, name, strlen(name) + 1);
    buffer_append(headers, value, strlen(value) + 1);
    return MHD_YES;
}

/* Without memory, they are only left out. */
static void gather_query_and_headers(struct logged_request *logged, const struct request *request) {
    struct buffer *fields = request->fields;
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_argument, fields);
    buffer_put(fields, '\0');
    size_t query_size = fields->size;
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, add_header, fields);
    if (fields->failed)
        return;
    logged->query = fields->data;
    logged->headers = (struct span){fields->data + query_size, fields->size - query_size};
}

static struct request_facts facts_of(const struct request *request, const struct reply *reply) {
    return (struct request_facts){
        .number = request->number,
        .connection = request->call.request.connection,
        .outcome = reply->outcome,
        .body_size = (uint32_t)request->body_size,
        .route_step = (int16_t)(reply->route_step ? (int)reply->route_step->index : NOT_SET),
        .is_poll = request->script_name == ROUTE_STATUS && !request->is_head,
        .is_start = request->script_name == ROUTE_START};
}

static enum trouble trouble_of(const struct request *request, const struct reply *reply) {
    int code = reply->outcome.code;
    if (code == MHD_HTTP_UNAUTHORIZED && reply->has_failed &&
        !request_header(request, "Authorization"))
        return TROUBLE_CHALLENGE;
    if (outcome_is_permanent_error(code))
        return TROUBLE_PERMANENT;
    return route_script_fails(reply) ? TROUBLE_OF_ROUTE : NO_TROUBLE;
}

/* A scripted 404 has no error. */
static bool asked_for_unknown(const struct request *request, const struct reply *reply) {
    const struct diagnostics *diag = request->call.diag;
    if (diag->count == 0)
        return false;
    return diag->cause == CAUSE_NOT_FOUND || reply->outcome.code == MHD_HTTP_METHOD_NOT_ALLOWED;
}

static bool was_bad_request(const struct reply *reply) {
    int code = reply->outcome.code;
    return reply->has_failed && (code == 400 || code == 401 || code == 413 || code == 415);
}

/* A crawl's or a scrape's own 403 and 404 only repeat the task's status. */
static const char *failed_ask_of(const struct request *request, const struct reply *reply,
                                 enum trouble trouble) {
    int code = reply->outcome.code;
    bool is_refused =
        reply->has_failed && code != 403 && code != 404 && trouble != TROUBLE_CHALLENGE;
    if (!is_refused && !reply->is_spoiled)
        return NULL;
    if (!reply->task || request->is_head || request->script_name == ROUTE_COUNT ||
        request->script_name == ROUTE_START)
        return NULL;
    return request->script_name == ROUTE_STATUS ? "poll"
                                                : fixture_route_names[request->script_name];
}

static void judge(struct answered_request *answered, const struct request *request,
                  const struct reply *reply) {
    struct finding *finding = &answered->finding;
    const char *error = request->call.diag->first;
    answered->trouble = trouble_of(request, reply);
    answered->failed_ask = failed_ask_of(request, reply, answered->trouble);
    finding->task = reply->task;
    finding->request = request->call.request;
    if (asked_for_unknown(request, reply)) {
        finding->rule = request->route ? RULE_UNKNOWN_TASK : RULE_UNKNOWN_ROUTE;
        finding->message = error;
        answered->was_refused = false;
    } else if (was_bad_request(reply) && answered->trouble != TROUBLE_CHALLENGE) {
        finding->rule = RULE_BAD_REQUEST;
        finding->message = arena_format(request->call.arena, "%.16s %.200s got %d: %.600s",
                                        request->method, request->path, reply->outcome.code, error);
    }
}

void request_log_to_journal(const struct request *request, const struct reply *reply) {
    struct answered_request answered = {
        .logged = {.facts = facts_of(request, reply),
                   .method = request->method,
                   .path = request->path,
                   .task = reply->task,
                   .body = request->body_size ? buffer_text(request->body_start) : NULL},
        .delay_ms = reply->plan.delay_ms,
        .lost_its_step = reply->is_spoiled,
        .was_refused = reply->has_failed};
    gather_query_and_headers(&answered.logged, request);
    if (route_script_fails(reply))
        answered.route_retry_after = record_header_value(reply->scripted_headers, "Retry-After");
    /* A browser asks for its icon unbidden. */
    if (request->route || strcmp(request->path, "/favicon.ico") != 0)
        judge(&answered, request, reply);
    service_note_request(&request->call, &answered);
}

void request_log_print(const struct request *request, const struct reply *reply) {
    const struct diagnostics *diag = request->call.diag;
    const char *tenant = request->call.tenant ? request->call.tenant : "?";
    char outcome[OUTCOME_TEXT_SIZE];
    char step[32] = "";
    if (reply->outcome.step != NOT_SET)
        snprintf(step, sizeof step, ", step %d", reply->outcome.step);
    char raw[2 * DIAGNOSTIC_SIZE];
    char line[2 * DIAGNOSTIC_SIZE];
    snprintf(raw, sizeof raw, "[%s] %.20s %.500s -> %s%s%s%s", tenant, request->method,
             request->path, outcome_text(outcome, &reply->outcome), step, diag->count ? ": " : "",
             diag->first);
    unicode_copy_printable(line, sizeof line, raw);
    request->settings->log_request(request->settings->log_context, line);
}
