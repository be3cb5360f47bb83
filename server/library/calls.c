/* The public calls on a running instance. Each is one call of the service, as a request is. */
#include "server/library/instance.h"

#include "contract/fields.h"
#include "server/service/report.h"
#include "server/service/seed.h"
#include "server/service/tasks.h"
#include "server/service/tenants.h"

#include <unistd.h>

struct public_call {
    struct call call;
    struct arena arena;
    struct diagnostics diag;
};

/* end_call must follow, whatever this returns. */
static bool begin_call(struct public_call *current, wdsmock *mock, const char *tenant) {
    *current = (struct public_call){.call = {.service = mock->service,
                                             .tenant = tenant ? tenant : DEFAULT_TENANT,
                                             .arena = &current->arena,
                                             .diag = &current->diag}};
    if (mock->process != getpid())
        return FAIL(&current->diag, "this server belongs to the process that started it; from a "
                                    "forked child, use its control routes");
    if (!service_check_tenant_name(current->call.tenant, &current->diag))
        return false;
    service_touch_tenant(&current->call);
    return true;
}

static int end_call(struct public_call *current, bool ok, wdsmock_error *error) {
    arena_free(&current->arena);
    return instance_result(ok, &current->diag, error);
}

static int call_in_turn(wdsmock *mock, const char *tenant,
                        bool (*run)(const struct call *call, void *context), void *context,
                        wdsmock_error *error) {
    struct public_call current;
    bool ok =
        begin_call(&current, mock, tenant) && service_run_in_turn(&current.call, run, context);
    return end_call(&current, ok, error);
}

static bool seed(const struct call *call, void *seeding) { return service_seed(call, seeding); }

int wdsmock_seed(wdsmock *mock, const char *tenant, const char *fixtures, wdsmock_error *error) {
    struct seeding seeding = {.text = span_of(fixtures), .name = POSTED_NAME};
    return call_in_turn(mock, tenant, seed, &seeding, error);
}

static bool look_at_task(const struct call *call, void *context) {
    struct task_summary *task = context;
    return service_look_at_task(task, NULL, call, task->id);
}

int64_t wdsmock_polls(wdsmock *mock, const char *tenant, const char *id) {
    struct task_summary task = {.id = id};
    if (!id || call_in_turn(mock, tenant, look_at_task, &task, NULL) != 0)
        return -1;
    return (int64_t)task.polls;
}

static bool advance(const struct call *call, double seconds) {
    if (seconds >= 0) /* and so not NaN */
        return service_set_clock(call, NULL, seconds);
    return FAIL(call->diag, "the seconds must not be negative");
}

int wdsmock_advance(wdsmock *mock, const char *tenant, double seconds, wdsmock_error *error) {
    struct public_call current;
    bool ok = begin_call(&current, mock, tenant) && advance(&current.call, seconds);
    return end_call(&current, ok, error);
}

int wdsmock_freeze(wdsmock *mock, const char *tenant, bool frozen, wdsmock_error *error) {
    struct public_call current;
    bool ok = begin_call(&current, mock, tenant) && service_set_clock(&current.call, &frozen, 0);
    return end_call(&current, ok, error);
}

static bool reset(const struct call *call, void *context) {
    (void)context;
    return service_reset(call);
}

int wdsmock_reset(wdsmock *mock, const char *tenant, wdsmock_error *error) {
    return call_in_turn(mock, tenant, reset, NULL, error);
}

static bool reset_all(const struct call *call, void *context) {
    (void)context;
    return sweep_all_tenants(call);
}

int wdsmock_reset_all(wdsmock *mock, wdsmock_error *error) {
    struct public_call current;
    bool ok = begin_call(&current, mock, NULL);
    current.call.tenant = ALL_TENANTS;
    if (ok)
        ok = service_run_in_turn(&current.call, reset_all, NULL);
    return end_call(&current, ok, error);
}

static void keep_finding(void *findings, const struct finding *finding) {
    struct arena *arena = arena_of_owner(findings);
    wdsmock_finding *copy = arena_alloc(arena, sizeof *copy);
    if (copy)
        *copy = (wdsmock_finding){.rule = finding_rule_names[finding->rule],
                                  .tenant = arena_text(arena, finding->tenant),
                                  .task = arena_text(arena, finding->task),
                                  .message = arena_text(arena, finding->message)};
    field_list_append(arena, findings, copy);
}

static bool report_one(const struct call *call, void *findings) {
    service_report(call, (struct finding_sink){keep_finding, findings});
    return true;
}

static bool gather_findings(wdsmock_findings **out, const struct call *call, bool of_all) {
    wdsmock_findings *findings = arena_owner_new(sizeof *findings);
    if (!findings)
        return FAIL_NO_MEMORY(call->diag);
    bool ok;
    if (of_all)
        ok = service_report_all(call, (struct finding_sink){keep_finding, findings});
    else
        ok = service_run_in_turn(call, report_one, findings);
    if (ok && arena_of_owner(findings)->failed) {
        FAIL_NO_MEMORY(call->diag);
        ok = false;
    }
    if (ok)
        *out = findings;
    else
        arena_owner_free(findings);
    return ok;
}

static int report(wdsmock_findings **out, wdsmock *mock, const char *tenant, bool of_all,
                  wdsmock_error *error) {
    struct public_call current;
    *out = NULL;
    bool ok = begin_call(&current, mock, tenant) && gather_findings(out, &current.call, of_all);
    return end_call(&current, ok, error);
}

int wdsmock_report(wdsmock_findings **out, wdsmock *mock, const char *tenant,
                   wdsmock_error *error) {
    return report(out, mock, tenant, false, error);
}

int wdsmock_report_all(wdsmock_findings **out, wdsmock *mock, wdsmock_error *error) {
    return report(out, mock, NULL, true, error);
}

void wdsmock_findings_free(wdsmock_findings *findings) { arena_owner_free(findings); }
