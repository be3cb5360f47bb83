#include "server/library/public_call.h"

#include "server/service/tenants.h"

#include <unistd.h>

bool public_call_begin(struct public_call *current, wdsmock *mock, const char *tenant) {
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

int public_call_end(struct public_call *current, bool ok, wdsmock_error *error) {
    arena_free(&current->arena);
    return instance_result(ok, &current->diag, error);
}

int public_call_in_turn(wdsmock *mock, const char *tenant,
                        bool (*run)(const struct call *call, void *context), void *context,
                        wdsmock_error *error) {
    struct public_call current;
    bool ok = public_call_begin(&current, mock, tenant) &&
              service_run_in_turn(&current.call, run, context);
    return public_call_end(&current, ok, error);
}

int public_call_for_all(wdsmock *mock, bool (*run)(const struct call *call, void *context),
                        void *context, wdsmock_error *error) {
    struct public_call current;
    bool ok = public_call_begin(&current, mock, NULL);
    current.call.tenant = ALL_TENANTS;
    return public_call_end(&current, ok && service_run_in_turn(&current.call, run, context), error);
}
