
#include "server/state/entry.h"
#include "server/state/tenants.h"

static void *find_page(void *context, const char *key) {
    const struct tenant_site *view = context;
    return tenant_find(view->state, view->tenant, KIND_PAGE, key);
}

static bool has_responses(void *page) { return ((const struct entry *)page)->script.has_steps_key; }

static bool has_host(void *context, const char *host) {
    const struct tenant_site *view = context;
    return tenant_has_host(view->state, view->tenant, host);
}

static bool read_page(struct fixture *out, void *page, struct arena *arena,
                      struct diagnostics *diag) {
    return entry_read_fixture(out, page, arena, diag);
}

void tenant_site_init(struct tenant_site *out, const struct state *state,
                      const struct tenant *tenant) {
    *out =
        (struct tenant_site){{find_page, has_responses, has_host, read_page, out}, state, tenant};
}
