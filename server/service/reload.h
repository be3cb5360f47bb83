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

enum { WATCHER_TICK_MS = 100 };

/* The sites, or the fixtures. */
struct watched {
    struct fingerprint fingerprint; /* at the last look */
    bool is_settled;                /* the last two looks agreed */
    bool is_stale;                  /* they may have changed since they were last loaded */
    double next_look;               /* by stopwatch_seconds */
};

/* It starts zeroed, and must outlast the service's workers. */
struct watcher {
    struct service *service;
    void (*on_reload)(void *context, struct reload_counts counts);
    void *context;
    struct watched sites, fixtures;
    bool has_failed;     /* and nothing has changed since */
    bool has_complained; /* so the next success is logged, even if nothing differs */
    struct chore chore;
};

/* Call it before the files are first loaded, so that no change is missed. */
bool watcher_begin(struct watcher *watcher, struct loader_paths paths, struct diagnostics *diag);
/* Set the first three members, and then call it every WATCHER_TICK_MS. It is quick. */
void watcher_tick(struct watcher *watcher);

#endif
