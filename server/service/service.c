#include "server/service/service_internal.h"

#include "server/state/startup.h"
#include "server/stated_limits.h"
#include "server/web/parse/parsers.h"
#include "util/text/unicode.h"

bool service_open(struct service **out, const struct service_options *options,
                  struct diagnostics *diag) {
    struct service *service = arena_owner_new(sizeof *service);
    *out = NULL;
    if (!service)
        return FAIL_NO_MEMORY(diag);
    service->keeps_secrets = options->keeps_secrets;
    service->is_instant = options->is_instant;
    service->log = (struct diagnostics){.listener = diag->listener, .context = diag->context};
    struct arena *arena = arena_of_owner(service);
    service->paths = (struct loader_paths){text_list_copy(arena, options->paths.sites),
                                           text_list_copy(arena, options->paths.fixtures)};
    struct startup_options startup = {.db = options->db,
                                      .db_mode = STORE_SERVE,
                                      .has_builtins = options->has_builtins,
                                      .base_text = options->base_text,
                                      .paths = options->paths,
                                      .keeps_secrets = options->keeps_secrets,
                                      .keeps_findings = options->keeps_findings,
                                      .free_reply = options->free_reply};
    if (startup_load_state(&service->state, &startup, diag)) {
        service->state.findings_of_reset_tenants = (struct finding_store){
            DEFAULT_TENANT, MAX_NOTED_FINDINGS, .totals = &service->state.finding_totals};
        service->parsers = parsers_new(&service->is_stopping);
        service->workers = arena->failed || !service->parsers ? NULL : workers_new(MAX_WORKERS);
        if (!service->workers)
            FAIL_NO_MEMORY(diag);
    }
    if (!service->workers) {
        service_close(service, diag);
        return false;
    }
    *out = service;
    return true;
}

void service_stop(struct service *service) {
    if (!service)
        return;
    service->is_stopping = true;
    store_interrupt(service->state.store);
    store_interrupt(service->state.private_store);
    workers_free(service->workers);
    service->workers = NULL;
}

/* The mark of a failed test is not stored, so its tenant would otherwise stay in the file for good.
 */
static void remove_failed_tenants(const struct state *state) {
    MAP_EACH (struct tenant, tenant, &state->tenants) {
        if (tenant->failure && state_has_file(state) && layer_count(&tenant->changes) > 0)
            store_remove_tenant(state->store, tenant->link.key, &(struct diagnostics){0});
    }
}

void service_close(struct service *service, struct diagnostics *diag) {
    if (!service)
        return;
    service_stop(service);
    remove_failed_tenants(&service->state);
    parsers_free(service->parsers);
    map_free(&service->idle_connections, NULL);
    startup_free_state(&service->state, diag);
    arena_owner_free(service);
}

bool service_check_tenant_name(const char *name, struct diagnostics *diag) {
    if (strlen(name) > MAX_TENANT_BYTES)
        return FAIL(diag, "a tenant's name is over the limit of %d bytes", MAX_TENANT_BYTES);
    if (!*name || !unicode_is_printable(name))
        return FAIL(diag,
                    "a tenant's name must be UTF-8 without control characters, and not empty");
    return true;
}

bool service_submit(struct service *service, struct work *work, struct diagnostics *diag) {
    return workers_submit(service->workers, work, diag);
}

static void end_chore(void *context) {
    struct chore *chore = context;
    chore->is_running = false;
}

void service_start_chore(struct service *service, struct chore *chore, void (*run)(void *chore)) {
    if (chore->is_running)
        return;
    chore->is_running = true;
    chore->work =
        (struct work){.link.key = ALL_TENANTS, .run = run, .done = end_chore, .context = chore};
    if (!service_submit(service, &chore->work, &(struct diagnostics){0}))
        chore->is_running = false;
}

struct turn {
    struct call call;
    bool (*run)(const struct call *call, void *context);
    void *context;
    bool ok;
};

static void take_turn(void *context) {
    struct turn *turn = context;
    turn->call.has_turn = true;
    turn->ok = turn->run(&turn->call, turn->context);
}

bool service_run_in_turn(const struct call *call,
                         bool (*run)(const struct call *call, void *context), void *context) {
    struct turn turn = {.call = *call, .run = run, .context = context};
    workers_run(call->service->workers, call->tenant, take_turn, &turn, call->diag);
    return turn.ok;
}

const struct tenant *service_view_tenant(const struct call *call) {
    assert(workers_is_running(call->service->workers, call->tenant));
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    const struct tenant *tenant = tenant_view(state, call->tenant);
    lock_release(&state->lock);
    return tenant;
}

bool service_fail_no_task(const struct call *call, const char *id) {
    return FAIL_AS(call->diag, CAUSE_NOT_FOUND, "there is no task \"%.200s\" in tenant \"%s\"", id,
                   call->tenant);
}

bool service_find_task(struct task *out, const struct call *call, const char *id) {
    if (!tasks_find(out, state_of(call), service_view_tenant(call), id))
        return service_fail_no_task(call, id);
    return true;
}

bool service_fail_not_stored(const struct call *call, const char *id) {
    struct task item;
    if (!service_find_task(&item, call, id))
        return false;
    return FAIL_AS(call->diag, CAUSE_NOT_FOUND,
                   "\"%.200s\" is an item of the crawler \"%.200s\", not a stored task; to change "
                   "it, write that crawler's node",
                   id, item.entry->link.key);
}
