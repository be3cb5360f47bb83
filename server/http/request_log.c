#include "server/http/request_log.h"

#include "server/service/journal.h"
#include "util/text/unicode.h"

#include <microhttpd.h>
#include <stdio.h>

/* A scripted 404 has no error, and a browser asks for its icon unbidden. */
static bool asked_for_unknown(const struct request *request, const struct reply *reply) {
    const struct diagnostics *diag = request->call.diag;
    if (diag->count == 0 || strcmp(request->path, "/favicon.ico") == 0)
        return false;
    return diag->cause == CAUSE_NOT_FOUND || reply->outcome.code == MHD_HTTP_METHOD_NOT_ALLOWED;
}

void request_log_to_journal(const struct request *request, struct reply *reply) {
    struct logged_request logged = {.number = request->number,
                                    .method = request->method,
                                    .path = request->path,
                                    .task = reply->task,
                                    .outcome = reply->outcome};
    struct finding finding = {.rule = request->route ? RULE_UNKNOWN_TASK : RULE_UNKNOWN_ROUTE,
                              .tenant = request->call.tenant,
                              .task = reply->task,
                              .message = request->call.diag->first};
    bool has_finding = asked_for_unknown(request, reply);
    /* A refused request makes no tenant, or any stranger could use up the room for them. */
    bool makes_tenant =
        !reply->has_failed || has_finding || strcmp(request->call.tenant, DEFAULT_TENANT) == 0;
    reply->journal_mark =
        service_note_request(&request->call, &logged, has_finding ? &finding : NULL, makes_tenant);
}

void request_log_unsent(const struct request *request, const struct reply *reply) {
    service_note_unsent(&request->call, reply->journal_mark);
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
