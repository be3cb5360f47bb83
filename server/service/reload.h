/* Reading --site and --fixtures again, all or nothing: on request, or when a file has changed. */
#ifndef SERVER_SERVICE_RELOAD_H
#define SERVER_SERVICE_RELOAD_H

#include "server/service/service.h"

/* Of fixtures. */
struct reload_counts {
    size_t added, changed, removed;
};

/* In the turn of ALL_TENANTS. Only what has changed restarts. A fault is also logged. */
bool service_reload(struct reload_counts *out, const struct call *call);

enum { WATCHER_TICK_MS = 100 };

/* Compares what stat says of the files, which, unlike inotify, also works through links, in a
 * ConfigMap and on a shared folder. It starts zeroed, and must outlast the service's workers. */
struct watcher {
    struct service *service;
    void (*on_reload)(void *context, struct reload_counts counts);
    void *context;
    struct watched {
        struct fingerprint fingerprint; /* at the last look */
        bool is_settled;                /* the last two looks agreed */
        double next_look;               /* by stopwatch_seconds */
    } sites, fixtures;
    bool has_failed;     /* and nothing has changed since */
    bool has_complained; /* so the next success is logged, even if nothing differs */
    struct chore chore;
};

/* Fails if a path cannot be watched. */
bool reload_check_watched(struct loader_paths paths, struct diagnostics *diag);
/* Set the watcher's first three members, and then call this every WATCHER_TICK_MS. It is quick. */
void reload_tick(struct watcher *watcher);

#endif
