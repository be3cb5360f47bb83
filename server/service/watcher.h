/* Reloading when a file of --site or --fixtures has changed. It compares what stat says of them,
 * which, unlike inotify, also works through links, in a ConfigMap and on a shared folder. */
#ifndef SERVER_SERVICE_WATCHER_H
#define SERVER_SERVICE_WATCHER_H

#include "server/service/reload.h"

enum { WATCHER_TICK_MS = 100 };

/* The sites, or the fixtures. Each number is a fingerprint of their files. */
struct watched {
    uint64_t shown; /* when they were last loaded */
    uint64_t tried; /* when that was last tried */
    uint64_t seen;  /* at the last look */
    bool is_settled;
    double next_look; /* by stopwatch_seconds */
};

/* Set the first three members before the first tick. It must outlast the service's workers. */
struct watcher {
    struct service *service;
    void (*on_reload)(void *context, struct reload_counts counts);
    void *context;
    struct watched sites, fixtures;
    bool has_failed;
    struct chore chore;
};

/* Call it before the files are first loaded, so that no change is missed. */
bool watcher_begin(struct watcher *watcher, struct loader_paths paths, struct diagnostics *diag);
/* Call it every WATCHER_TICK_MS. It is quick. */
void watcher_tick(struct watcher *watcher);

#endif
