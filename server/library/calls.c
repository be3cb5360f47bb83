/* The public calls on a running instance. */
#include "contract/fields.h"
#include "server/library/instance.h"
#include "server/service/fixtures.h"
#include "server/service/reload.h"
#include "server/service/reports.h"
#include "server/service/tasks.h"
#include "server/service/tenants.h"

#include <unistd.h>

/* A public call on a running instance. Each is one call of the service, as a request is. */
struct public_call {
    struct call call;
    struct arena arena;
    struct diagnostics diag;
};

/* public_call_end must follow, whatever this returns. */
static bool public_call_begin(struct public_call *current, wdsmock *mock, const char *tenant) {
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

static int public_call_end(struct public_call *current, bool ok, wdsmock_error *error) {
    arena_free(&current->arena);
    return instance_result(ok, &current->diag, error);
}

/* A whole call that runs in the tenant's turn. */
static int public_call_in_turn(wdsmock *mock, const char *tenant,
                               bool (*run)(const struct call *call, void *context), void *context,
                               wdsmock_error *error) {
    struct public_call current;
    bool ok = public_call_begin(&current, mock, tenant) &&
              service_run_in_turn(&current.call, run, context);
    return public_call_end(&current, ok, error);
}

/* The same in the turn of ALL_TENANTS. */
static int public_call_for_all(wdsmock *mock, bool (*run)(const struct call *call, void *context),
                               void *context, wdsmock_error *error) {
    struct public_call current;
    bool ok = public_call_begin(&current, mock, NULL);
    current.call.tenant = ALL_TENANTS;
    return public_call_end(&current, ok && service_run_in_turn(&current.call, run, context), error);
}

static bool seed(const struct call *call, void *seeding) { return service_seed(call, seeding); }

int wdsmock_seed(wdsmock *mock, const char *tenant, const char *fixtures, wdsmock_error *error) {
    struct seeding seeding = {.text = span_of(fixtures), .name = POSTED_NAME};
    return public_call_in_turn(mock, tenant, seed, &seeding, error);
}

int wdsmock_seed_base(wdsmock *mock, const char *fixtures, wdsmock_error *error) {
    struct seeding seeding = {.text = span_of(fixtures), .name = POSTED_NAME};
    return public_call_for_all(mock, seed, &seeding, error);
}

static bool reload(const struct call *call, void *counts) { return service_reload(counts, call); }

int wdsmock_reload(wdsmock *mock, wdsmock_error *error) {
    struct reload_counts counts;
    return public_call_for_all(mock, reload, &counts, error);
}

static bool look_at_task(const struct call *call, void *context) {
    struct task_summary *task = context;
    return service_look_at_task(task, NULL, call, task->id);
}

int64_t wdsmock_polls(wdsmock *mock, const char *tenant, const char *id) {
    struct task_summary task = {.id = id};
    if (!id || public_call_in_turn(mock, tenant, look_at_task, &task, NULL) != 0)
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
    bool ok = public_call_begin(&current, mock, tenant) && advance(&current.call, seconds);
    return public_call_end(&current, ok, error);
}

int wdsmock_freeze(wdsmock *mock, const char *tenant, bool frozen, wdsmock_error *error) {
    struct public_call current;
    bool ok =
        public_call_begin(&current, mock, tenant) && service_set_clock(&current.call, &frozen, 0);
    return public_call_end(&current, ok, error);
}

static bool reset(const struct call *call, void *context) {
    (void)context;
    return service_reset(call);
}

int wdsmock_reset(wdsmock *mock, const char *tenant, wdsmock_error *error) {
    return public_call_in_turn(mock, tenant, reset, NULL, error);
}

static bool reset_all(const struct call *call, void *context) {
    (void)context;
    return service_reset_all(call);
}

int wdsmock_reset_all(wdsmock *mock, wdsmock_error *error) {
    return public_call_for_all(mock, reset_all, NULL, error);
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
            .rule = rule_names[finding->rule],
            .tenant = arena_text(arena, finding->tenant),
            .task = instance_show(options->mock, arena, finding->task, masking_add_text),
            .message = instance_show(options->mock, arena, finding->message, masking_add_text)};
    field_list_append(arena, options->findings, copy);
}

static bool report_one(const struct call *call, void *sink) {
    service_report(call, *(struct finding_sink *)sink);
    return true;
}

static bool gather_findings(struct report_options *options, const struct call *call) {
    struct finding_sink sink = {keep_finding, options, .is_final = options->is_final};
    options->findings = arena_owner_new(sizeof *options->findings);
    if (!options->findings)
        return FAIL_NO_MEMORY(call->diag);
    bool ok;
    if (options->of_all_tenants)
        ok = service_report_all(call, sink);
    else
        ok = service_run_in_turn(call, report_one, &sink);
    if (ok && arena_of_owner(options->findings)->failed)
        return FAIL_NO_MEMORY(call->diag);
    return ok;
}

static int report(wdsmock_findings **out, wdsmock *mock, const char *tenant,
                  struct report_options options, wdsmock_error *error) {
    struct public_call current;
    options.mock = mock;
    bool ok = public_call_begin(&current, mock, tenant) && gather_findings(&options, &current.call);
    *out = ok ? options.findings : NULL;
    if (!ok)
        arena_owner_free(options.findings);
    return public_call_end(&current, ok, error);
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
    int result = public_call_in_turn(mock, tenant, copy_journal, &journal, error);
    *out = result == 0 ? journal.list : NULL;
    if (result != 0)
        arena_owner_free(journal.list);
    return result;
}

const char *wdsmock_request_header(const wdsmock_request *request, const char *name) {
    for (size_t i = 0; i < request->headers.count; i++)
        if (ascii_same_word(request->headers.items[i]->name, name))
            return request->headers.items[i]->value;
    return NULL;
}

void wdsmock_request_list_free(wdsmock_request_list *requests) { arena_owner_free(requests); }
