/* Reading --site and --fixtures again, all or nothing, in the turn of ALL_TENANTS. */
#ifndef SERVER_SERVICE_RELOAD_H
#define SERVER_SERVICE_RELOAD_H

#include "server/service/service.h"

/* Of fixtures. */
struct reload_counts {
    size_t added, changed, removed;
};

/* Only what has changed restarts. A fault is also logged. */
bool service_reload(struct reload_counts *out, const struct call *call);

/* For this folder only. */

struct reload_plan {
    bool reads_sites, reads_fixtures;
    /* Optional: whether the files are still as they were. If not, the reload fails, with no error.
     */
    bool (*is_current)(void *context);
    void *context;
};

bool reload_by_plan(struct reload_counts *out, const struct call *call, struct reload_plan plan);
/* Fails if one is stdin or a pipe. */
bool reload_check_paths(struct loader_paths paths, struct diagnostics *diag);

#endif
