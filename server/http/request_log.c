#include "server/http/request_log.h"

#include "server/service/report.h"
#include "server/state/tenants.h"
#include "util/text/unicode.h"

#include <microhttpd.h>
#include <stdio.h>

/* A scripted 404 has no error, and a browser asks for its icon unbidden. */
static void note_misconduct(const struct request *request, struct tenant *tenant,
                            const struct reply *reply) {
    const struct diagnostics *diag = request->call.diag;
    bool is_unknown =
        diag->cause == CAUSE_NOT_FOUND || reply->outcome.code == MHD_HTTP_METHOD_NOT_ALLOWED;
    if (diag->count && is_unknown && strcmp(request->path, "/favicon.ico") != 0)
        report_note(request->call.world, tenant,
                    &(struct finding){request->route ? RULE_UNKNOWN_TASK : RULE_UNKNOWN_ROUTE,
                                      tenant->link.key, reply->task, diag->first});
}

void note_in_journal(const struct request *request, const struct reply *reply) {
    struct tenant *tenant =
        request->call.tenant ? tenant_get(request->call.world, request->call.tenant, NULL) : NULL;
    if (!tenant)
        return; /* past the limit of tenants */
    note_misconduct(request, tenant, reply);
    tenant->request_count++;
    struct journal_entry entry = {request->number, tenant->serial,
                                  tenant_now(request->call.world, tenant),
                                  .outcome = reply->outcome};
    journal_add(&request->call.world->journal, entry, request->method, request->path, reply->task);
}

void log_request(const struct request *request, const struct reply *reply) {
    char outcome[OUTCOME_TEXT_SIZE], step[32] = "", raw[2 * DIAGNOSTIC_SIZE],
                                     line[2 * DIAGNOSTIC_SIZE];
    if (reply->outcome.step != NOT_SET)
        snprintf(step, sizeof step, ", step %d", reply->outcome.step);
    snprintf(raw, sizeof raw, "[%s] %.20s %.500s -> %s%s%s%s",
             request->call.tenant ? request->call.tenant : "?", request->method, request->path,
             outcome_text(outcome, &reply->outcome), step, request->call.diag->count ? ": " : "",
             request->call.diag->first);
    unicode_copy_printable(line, sizeof line, raw);
    request->settings->log_request(request->settings->log_context, line);
}
