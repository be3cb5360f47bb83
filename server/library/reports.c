/* The public calls that give findings and warnings. */
#include "server/library/public_call.h"

#include "contract/fields.h"
#include "server/service/report.h"

struct gathering {
    rule_set rules;
    bool of_all_tenants, is_final;
    const wdsmock *mock;
    wdsmock_findings *findings;
};

static void keep_finding(void *context, const struct finding *finding) {
    const struct gathering *gathering = context;
    if (!(gathering->rules & RULE_BIT(finding->rule)))
        return;
    struct arena *arena = arena_of_owner(gathering->findings);
    wdsmock_finding *copy = arena_alloc(arena, sizeof *copy);
    if (copy)
        *copy = (wdsmock_finding){
            .rule = rule_names[finding->rule],
            .tenant = arena_text(arena, finding->tenant),
            .task = instance_show(gathering->mock, arena, finding->task, masking_add_text),
            .message = instance_show(gathering->mock, arena, finding->message, masking_add_text)};
    field_list_append(arena, gathering->findings, copy);
}

static bool report_one(const struct call *call, void *sink) {
    service_report(call, *(struct finding_sink *)sink);
    return true;
}

static bool gather(struct gathering *gathering, const struct call *call) {
    struct finding_sink sink = {keep_finding, gathering, .is_final = gathering->is_final};
    gathering->findings = arena_owner_new(sizeof *gathering->findings);
    if (!gathering->findings)
        return FAIL_NO_MEMORY(call->diag);
    bool ok;
    if (gathering->of_all_tenants)
        ok = service_report_all(call, sink);
    else
        ok = service_run_in_turn(call, report_one, &sink);
    if (ok && arena_of_owner(gathering->findings)->failed)
        return FAIL_NO_MEMORY(call->diag);
    return ok;
}

static int report(wdsmock_findings **out, wdsmock *mock, const char *tenant,
                  struct gathering gathering, wdsmock_error *error) {
    struct public_call current;
    gathering.mock = mock;
    bool ok = public_call_begin(&current, mock, tenant) && gather(&gathering, &current.call);
    *out = ok ? gathering.findings : NULL;
    if (!ok)
        arena_owner_free(gathering.findings);
    return public_call_end(&current, ok, error);
}

int wdsmock_report(wdsmock_findings **out, wdsmock *mock, const char *tenant,
                   wdsmock_error *error) {
    return report(out, mock, tenant, (struct gathering){.rules = ~ALL_WARNINGS}, error);
}

int wdsmock_report_all(wdsmock_findings **out, wdsmock *mock, wdsmock_error *error) {
    return report(out, mock, NULL, (struct gathering){~ALL_WARNINGS, .of_all_tenants = true},
                  error);
}

int wdsmock_warnings(wdsmock_findings **out, wdsmock *mock, const char *tenant,
                     wdsmock_error *error) {
    return report(out, mock, tenant, (struct gathering){.rules = ALL_WARNINGS}, error);
}

int wdsmock_warnings_all(wdsmock_findings **out, wdsmock *mock, wdsmock_error *error) {
    return report(out, mock, NULL, (struct gathering){ALL_WARNINGS, .of_all_tenants = true}, error);
}

int instance_final_report(wdsmock_findings **out, wdsmock *mock, wdsmock_error *error) {
    struct gathering everything = {ALL_RULES, .of_all_tenants = true, .is_final = true};
    return report(out, mock, NULL, everything, error);
}

void wdsmock_findings_free(wdsmock_findings *findings) { arena_owner_free(findings); }
