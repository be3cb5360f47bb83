/* The public calls on a running instance. Each holds the world's lock, as a request does. */
#include "server/library/instance.h"

#include "contract/fields.h"
#include "server/service/changes.h"
#include "server/service/polls.h"
#include "server/service/report.h"
#include "server/state/tenants.h"

struct locked_call {
    wdsmock *mock;
    const char *tenant;
    struct diagnostics diag;
};

/* call_end must follow, whatever this returns. */
static bool call_begin(struct locked_call *call, wdsmock *mock, const char *tenant) {
    *call = (struct locked_call){mock, tenant ? tenant : DEFAULT_TENANT, {0}};
    pthread_mutex_lock(&mock->lock);
    return check_tenant_name(call->tenant, &call->diag);
}

static int call_end(struct locked_call *call, bool ok, wdsmock_error *error) {
    pthread_mutex_unlock(&call->mock->lock);
    return call_result(ok, &call->diag, error);
}

static struct tenant *tenant_of(struct locked_call *call) {
    return tenant_get(&call->mock->world, call->tenant, &call->diag);
}

int wdsmock_seed(wdsmock *mock, const char *tenant, const char *fixtures, wdsmock_error *error) {
    struct locked_call call;
    struct seeding seeding = {.text = span_of(fixtures), .name = POSTED_NAME};
    bool ok = call_begin(&call, mock, tenant) &&
              tenant_seed(&mock->world, call.tenant, &seeding, &call.diag);
    return call_end(&call, ok, error);
}

int64_t wdsmock_polls(wdsmock *mock, const char *tenant, const char *id) {
    struct locked_call call;
    struct task_view view;
    struct arena arena = {0};
    bool ok = call_begin(&call, mock, tenant) && id &&
              task_peek(&view, &(struct call){&mock->world, call.tenant, &arena, &call.diag}, id);
    arena_free(&arena);
    call_end(&call, ok, NULL);
    return ok ? (int64_t)view.polls : -1;
}

int wdsmock_advance(wdsmock *mock, const char *tenant, double seconds, wdsmock_error *error) {
    struct locked_call call;
    bool ok = call_begin(&call, mock, tenant) &&
              (seconds >= 0 || FAIL(&call.diag, "the seconds must not be negative"));
    struct tenant *found = ok ? tenant_of(&call) : NULL;
    if (found)
        clock_advance(&found->clock, seconds, state_now(&mock->world));
    return call_end(&call, found != NULL, error);
}

int wdsmock_freeze(wdsmock *mock, const char *tenant, bool frozen, wdsmock_error *error) {
    struct locked_call call;
    struct tenant *found = call_begin(&call, mock, tenant) ? tenant_of(&call) : NULL;
    if (found)
        clock_set_frozen(&found->clock, frozen, state_now(&mock->world));
    return call_end(&call, found != NULL, error);
}

int wdsmock_reset(wdsmock *mock, const char *tenant, wdsmock_error *error) {
    struct locked_call call;
    bool ok =
        call_begin(&call, mock, tenant) && tenant_reset(&mock->world, call.tenant, &call.diag);
    return call_end(&call, ok, error);
}

static void keep_finding(void *findings, const struct finding *finding) {
    struct arena *arena = arena_of_owner(findings);
    wdsmock_finding *copy = arena_alloc(arena, sizeof *copy);
    if (copy)
        *copy = (wdsmock_finding){
            finding_rule_names[finding->rule], arena_text(arena, finding->tenant),
            arena_text(arena, finding->task), arena_text(arena, finding->message)};
    field_list_append(arena, findings, copy);
}

static int report(wdsmock_findings **out, wdsmock *mock, const char *tenant, bool of_all,
                  wdsmock_error *error) {
    struct locked_call call;
    bool ok = call_begin(&call, mock, tenant);
    *out = ok ? arena_owner_new(sizeof **out) : NULL;
    if (*out && of_all)
        report_of_all(&mock->world, (struct finding_sink){keep_finding, *out});
    else if (*out)
        report_of_tenant(&mock->world, call.tenant, (struct finding_sink){keep_finding, *out});
    if (ok && (!*out || arena_of_owner(*out)->failed)) {
        ok = FAIL_NO_MEMORY(&call.diag);
        arena_owner_free(*out);
        *out = NULL;
    }
    return call_end(&call, ok, error);
}

int wdsmock_report(wdsmock_findings **out, wdsmock *mock, const char *tenant,
                   wdsmock_error *error) {
    return report(out, mock, tenant, false, error);
}

int wdsmock_report_all(wdsmock_findings **out, wdsmock *mock, wdsmock_error *error) {
    return report(out, mock, NULL, true, error);
}

void wdsmock_findings_free(wdsmock_findings *findings) { arena_owner_free(findings); }
