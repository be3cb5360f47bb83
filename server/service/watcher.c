#include "server/service/reload.h"

#include "server/service/service_internal.h"
#include "util/stopwatch.h"

/* Looking at very many files takes no more than a tenth of the time. */
enum { REST_PER_LOOK = 9 };

static struct watched first_look(struct loader_paths paths) {
    return (struct watched){.fingerprint = loader_fingerprint(paths), .is_settled = true};
}

bool watcher_begin(struct watcher *watcher, struct loader_paths paths, struct diagnostics *diag) {
    if (paths.sites.count + paths.fixtures.count == 0)
        diagnostics_warn(diag, "there is nothing to watch without --fixtures or --site");
    if (!reload_check_paths(paths, diag))
        return false;
    watcher->sites = first_look((struct loader_paths){.sites = paths.sites});
    watcher->fixtures = first_look((struct loader_paths){.fixtures = paths.fixtures});
    return true;
}

static void look(struct watcher *watcher, struct watched *watched) {
    struct loader_paths paths = {0};
    if (watched == &watcher->sites)
        paths.sites = watcher->service->paths.sites;
    else
        paths.fixtures = watcher->service->paths.fixtures;
    double start = stopwatch_seconds();
    struct fingerprint fingerprint = loader_fingerprint(paths);
    double end = stopwatch_seconds();
    watched->is_settled = strcmp(fingerprint.text, watched->fingerprint.text) == 0;
    watched->fingerprint = fingerprint;
    watched->next_look = watched->is_settled ? end + (end - start) * REST_PER_LOOK : 0;
    if (!watched->is_settled) {
        watched->is_stale = true;
        watcher->has_failed = false;
    }
}

static bool have_settled(const struct watcher *watcher) {
    return watcher->sites.is_settled && watcher->fixtures.is_settled;
}

/* A file may have been saved while it was read. */
static bool look_again(void *context) {
    struct watcher *watcher = context;
    if (watcher->sites.is_stale)
        look(watcher, &watcher->sites);
    if (watcher->fixtures.is_stale)
        look(watcher, &watcher->fixtures);
    return have_settled(watcher);
}

static void log_warning(void *log, bool is_warning, const char *line) {
    if (is_warning)
        diagnostics_warn(log, "%s", line);
}

static void reload(struct watcher *watcher) {
    struct service *service = watcher->service;
    struct arena arena = {0};
    struct diagnostics diag = {.listener = log_warning, .context = &service->log};
    struct call call = {service, ALL_TENANTS, &arena, &diag, .has_turn = true};
    struct reload_plan plan = {watcher->sites.is_stale, watcher->fixtures.is_stale, look_again,
                               watcher};
    struct reload_counts counts;
    if (reload_by_plan(&counts, &call, plan)) {
        if (watcher->has_complained || counts.added || counts.changed || counts.removed)
            watcher->on_reload(watcher->context, counts);
        watcher->sites.is_stale = false;
        watcher->fixtures.is_stale = false;
        watcher->has_complained = false;
    } else if (have_settled(watcher)) {
        watcher->has_failed = true;
        watcher->has_complained = true;
    }
    arena_free(&arena);
}

static void look_and_reload(void *context) {
    struct watcher *watcher = context;
    struct watched *both[] = {&watcher->sites, &watcher->fixtures};
    bool is_stale = false;
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        /* A request may have loaded a file that came and went between two looks. */
        if (watcher->service->was_reloaded)
            both[i]->is_stale = true;
        if (stopwatch_seconds() >= both[i]->next_look)
            look(watcher, both[i]);
        is_stale = is_stale || both[i]->is_stale;
    }
    watcher->service->was_reloaded = false;
    if (is_stale && have_settled(watcher) && !watcher->has_failed)
        reload(watcher);
}

void watcher_tick(struct watcher *watcher) {
    service_start_chore(watcher->service, &watcher->chore, look_and_reload, watcher);
}
