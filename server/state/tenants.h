/* Tenants, and what each one sees: its own changes over the base set. */
#ifndef SERVER_STATE_TENANTS_H
#define SERVER_STATE_TENANTS_H

#include "server/state/state.h"

bool check_tenant_name(const char *name, struct diagnostics *diag);

/* The tenant, made now if it is new. NULL at the limit. `diag` may be NULL. */
struct tenant *tenant_get(struct world *world, const char *name, struct diagnostics *diag);
/* For looking only: an unknown name gives an empty tenant, and takes no memory. */
const struct tenant *tenant_view(const struct world *world, const char *name);
void tenant_free(struct world *world, struct tenant *tenant);

wds_date tenant_now(const struct world *world, const struct tenant *tenant);
/* NULL if there is none, or the tenant has removed it. */
struct outline *tenant_find(const struct world *world, const struct tenant *tenant,
                            enum fixture_kind kind, const char *id);

/* Visits every fixture of one kind that the tenant sees, in load order. Start with NULL. */
struct outline *tenant_next(const struct world *world, const struct tenant *tenant,
                            enum fixture_kind kind, const struct outline *previous);

/* Reports that there is no such task, and is false. */
bool unknown_task(const char *tenant, const char *id, struct diagnostics *diag);

#endif
