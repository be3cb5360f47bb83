/* The public calls that change an instance, or count. */
#include "server/library/public_call.h"

#include "server/service/fixtures.h"
#include "server/service/reload.h"
#include "server/service/tasks.h"
#include "server/service/tenants.h"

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
    return sweep_all_tenants(call);
}

int wdsmock_reset_all(wdsmock *mock, wdsmock_error *error) {
    return public_call_for_all(mock, reset_all, NULL, error);
}
