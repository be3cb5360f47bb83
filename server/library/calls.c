/* The public calls on a running instance. */
#include "contract/fields.h"
#include "server/library/instance.h"
#include "server/service/fixtures.h"
#include "server/service/reports.h"
#include "server/service/tasks.h"
#include "server/service/tenants.h"

#include <unistd.h>

enum when { AT_ONCE, IN_TENANTS_TURN, IN_TURN_OF_ALL };

/* Each public call is one call of the service, as a request is. */
static int call_service(wdsmock *mock, const char *tenant, enum when when,
                        bool (*run)(const struct call *call, void *context), void *context,
                        wdsmock_error *error) {
    struct arena arena = {0};
    struct diagnostics diag = {0};
    struct call call = {mock->service, tenant ? tenant : DEFAULT_TENANT, &arena, .diag = &diag};
    bool ok = false;
    if (mock->process != getpid()) {
        FAIL(&diag, "this server belongs to the process that started it; from a forked child, use "
                    "its control routes");
    } else if (service_check_tenant_name(call.tenant, &diag)) {
        service_touch_tenant(&call);
        if (when == IN_TURN_OF_ALL)
            call.tenant = ALL_TENANTS;
        ok = when == AT_ONCE ? run(&call, context) : service_run_in_turn(&call, run, context);
    }
    arena_free(&arena);
    return instance_result(ok, &diag, error);
}

static bool seed(const struct call *call, void *seeding) { return service_seed(call, seeding); }

int wdsmock_seed(wdsmock *mock, const char *tenant, const char *fixtures, wdsmock_error *error) {
    struct seeding seeding = {.text = span_of(fixtures), .name = POSTED_NAME};
    return call_service(mock, tenant, IN_TENANTS_TURN, seed, &seeding, error);
}

int wdsmock_seed_base(wdsmock *mock, const char *fixtures, wdsmock_error *error) {
    struct seeding seeding = {.text = span_of(fixtures), .name = POSTED_NAME};
    return call_service(mock, NULL, IN_TURN_OF_ALL, seed, &seeding, error);
}

static bool reload(const struct call *call, void *counts) { return service_reload(counts, call); }

int wdsmock_reload(wdsmock *mock, wdsmock_error *error) {
    struct reload_counts counts;
    return call_service(mock, NULL, IN_TURN_OF_ALL, reload, &counts, error);
}

static bool look_at_task(const struct call *call, void *context) {
    struct task_summary *task = context;
    return service_look_at_task(task, NULL, call, task->id);
}

int64_t wdsmock_polls(wdsmock *mock, const char *tenant, const char *id) {
    struct task_summary task = {.id = id};
    if (!id || call_service(mock, tenant, IN_TENANTS_TURN, look_at_task, &task, NULL) != 0)
        return -1;
    return (int64_t)task.polls;
}

static bool advance(const struct call *call, void *context) {
    double seconds = *(const double *)context;
    if (seconds >= 0) /* and so not NaN */
        return service_set_clock(call, NULL, seconds);
    return FAIL(call->diag, "the seconds must not be negative");
}

int wdsmock_advance(wdsmock *mock, const char *tenant, double seconds, wdsmock_error *error) {
    return call_service(mock, tenant, AT_ONCE, advance, &seconds, error);
}

static bool freeze(const struct call *call, void *frozen) {
    return service_set_clock(call, frozen, 0);
}

int wdsmock_freeze(wdsmock *mock, const char *tenant, bool frozen, wdsmock_error *error) {
    return call_service(mock, tenant, AT_ONCE, freeze, &frozen, error);
}

static bool reset(const struct call *call, void *context) {
    (void)context;
    return service_reset(call);
}

int wdsmock_reset(wdsmock *mock, const char *tenant, wdsmock_error *error) {
    return call_service(mock, tenant, IN_TENANTS_TURN, reset, NULL, error);
}

static bool reset_all(const struct call *call, void *context) {
    (void)context;
    return service_reset_all(call);
}

int wdsmock_reset_all(wdsmock *mock, wdsmock_error *error) {
    return call_service(mock, NULL, IN_TURN_OF_ALL, reset_all, NULL, error);
}

struct report_options {
    rule_set rules;
    bool of_all_tenants, is_final;
    const wdsmock *mock;
    wdsmock_findings *findings;
};

static void keep_finding(const struct finding_sink *sink, const struct finding *finding) {
    const struct report_options *options = sink->context;
    if (!(options->rules & RULE_BIT(finding->rule)))
        return;
    struct arena *arena = arena_of_owner(options->findings);
    wdsmock_finding *copy = arena_alloc(arena, sizeof *copy);
    if (copy)
        *copy = (wdsmock_finding){
            .rule = fixture_rule_names[finding->rule],
            .tenant = arena_text(arena, finding->tenant),
            .task = instance_show(options->mock, arena, finding->task, masking_add_text),
            .message = instance_show(options->mock, arena, finding->message, masking_add_text)};
    field_list_append(arena, options->findings, copy);
}

static bool gather_findings(const struct call *call, void *context) {
    struct report_options *options = context;
    struct finding_sink sink = {keep_finding, options, .is_final = options->is_final};
    options->findings = arena_owner_new(sizeof *options->findings);
    if (!options->findings)
        return FAIL_NO_MEMORY(call->diag);
    (options->of_all_tenants ? service_report_all : service_report)(call, sink);
    if (arena_of_owner(options->findings)->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}

static int report(wdsmock_findings **out, wdsmock *mock, const char *tenant,
                  struct report_options options, wdsmock_error *error) {
    options.mock = mock;
    enum when when = options.of_all_tenants ? IN_TURN_OF_ALL : IN_TENANTS_TURN;
    int result = call_service(mock, tenant, when, gather_findings, &options, error);
    *out = result == 0 ? options.findings : NULL;
    if (result != 0)
        arena_owner_free(options.findings);
    return result;
}

int wdsmock_report(wdsmock_findings **out, wdsmock *mock, const char *tenant,
                   wdsmock_error *error) {
    return report(out, mock, tenant, (struct report_options){.rules = ~ALL_WARNINGS}, error);
}

int wdsmock_report_all(wdsmock_findings **out, wdsmock *mock, wdsmock_error *error) {
    return report(out, mock, NULL, (struct report_options){~ALL_WARNINGS, .of_all_tenants = true},
                  error);
}

int wdsmock_warnings(wdsmock_findings **out, wdsmock *mock, const char *tenant,
                     wdsmock_error *error) {
    return report(out, mock, tenant, (struct report_options){.rules = ALL_WARNINGS}, error);
}

int wdsmock_warnings_all(wdsmock_findings **out, wdsmock *mock, wdsmock_error *error) {
    return report(out, mock, NULL, (struct report_options){ALL_WARNINGS, .of_all_tenants = true},
                  error);
}

int instance_final_report(wdsmock_findings **out, wdsmock *mock, wdsmock_error *error) {
    struct report_options everything = {ALL_RULES, .of_all_tenants = true, .is_final = true};
    return report(out, mock, NULL, everything, error);
}

void wdsmock_findings_free(wdsmock_findings *findings) { arena_owner_free(findings); }

struct journal_copy {
    const wdsmock *mock;
    wdsmock_request_list *list;
};

static wdsmock_header_list copy_headers(const wdsmock *mock, struct span headers,
                                        struct arena *arena) {
    wdsmock_header_list list = {0};
    const char *name, *value;
    while (event_next_header(&headers, &name, &value)) {
        wdsmock_header *header = arena_alloc(arena, sizeof *header);
        value = mock->keeps_secrets ? arena_text(arena, value)
                                    : masking_copy_header(arena, name, value);
        if (header)
            *header = (wdsmock_header){arena_text(arena, name), value};
        field_list_append(arena, &list, header);
    }
    return list;
}

static bool keep_request(void *context, const struct event *event) {
    const struct journal_copy *journal = context;
    const wdsmock *mock = journal->mock;
    struct arena *arena = arena_of_owner(journal->list);
    char reply[EVENT_REPLY_SIZE];
    wdsmock_request *copy = arena_alloc(arena, sizeof *copy);
    if (!copy)
        return false;
    *copy = (wdsmock_request){.number = event->number,
                              .connection = event->connection,
                              .time = (double)(event->time - WDS_UNIX_EPOCH) / WDS_TICKS_PER_SEC,
                              .method = arena_text(arena, event->method),
                              .path = instance_show(mock, arena, event->path, masking_add_text),
                              .query = instance_show(mock, arena, event->query, masking_add_text),
                              .headers = copy_headers(mock, event->headers, arena),
                              .body = instance_show(mock, arena, event->body, masking_add_document),
                              .body_bytes = event->body_size,
                              .task = instance_show(mock, arena, event->task, masking_add_text),
                              .step = event->step,
                              .route_step = event->route_step,
                              .code = event->code,
                              .reply = arena_text(arena, event_describe_reply(reply, event))};
    field_list_append(arena, journal->list, copy);
    return true;
}

static bool copy_journal(const struct call *call, void *context) {
    struct journal_copy *journal = context;
    wdsmock_request_list *list = arena_owner_new(sizeof *list);
    journal->list = list;
    if (!list)
        return FAIL_NO_MEMORY(call->diag);
    if (!service_each_event(&list->dropped, call, (struct event_filter){0}, keep_request, journal))
        return false;
    if (arena_of_owner(list)->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}

int wdsmock_requests(wdsmock_request_list **out, wdsmock *mock, const char *tenant,
                     wdsmock_error *error) {
    struct journal_copy journal = {.mock = mock};
    int result = call_service(mock, tenant, IN_TENANTS_TURN, copy_journal, &journal, error);
    *out = result == 0 ? journal.list : NULL;
    if (result != 0)
        arena_owner_free(journal.list);
    return result;
}

const char *wdsmock_request_header(const wdsmock_request *request, const char *name) {
    for (size_t i = 0; i < request->headers.count; i++)
        if (text_same_word(request->headers.items[i]->name, name))
            return request->headers.items[i]->value;
    return NULL;
}

void wdsmock_request_list_free(wdsmock_request_list *requests) { arena_owner_free(requests); }
