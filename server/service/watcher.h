/* Reloading when a file of --site or --fixtures has changed. It compares what stat says of them,
 * which, unlike inotify, also works through links, in a ConfigMap and on a shared folder. */
#ifndef SERVER_SERVICE_WATCHER_H
#define SERVER_SERVICE_WATCHER_H

#include "server/service/reload.h"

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
