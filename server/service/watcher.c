#include "server/service/watcher.h"

#include "server/service/service_internal.h"
#include "util/stopwatch.h"

/* Looking at very many files takes no more than a tenth of the time. */
enum { REST_PER_LOOK = 9 };

static struct loader_paths only_sites(const struct service *service) {
    return (struct loader_paths){.sites = service->paths.sites};
}

static struct loader_paths only_fixtures(const struct service *service) {
    return (struct loader_paths){.fixtures = service->paths.fixtures};
}

static struct watched first_look(struct loader_paths paths) {
    uint64_t print = loader_fingerprint(paths);
    return (struct watched){print, print, print, .is_settled = true};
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

/* Files have settled once two looks agree, so one that is being saved is not read. */
static void look(struct watched *watched, struct loader_paths paths) {
    double start = stopwatch_seconds();
    if (watched->is_settled && start < watched->next_look)
        return;
    uint64_t print = loader_fingerprint(paths);
    double end = stopwatch_seconds();
    watched->is_settled = print == watched->seen;
    watched->seen = print;
    watched->next_look = end + (end - start) * REST_PER_LOOK;
}

static bool is_stale(const struct watched *watched) { return watched->seen != watched->shown; }

static bool is_as_seen(struct watched *watched, struct loader_paths paths) {
    if (is_stale(watched) && loader_fingerprint(paths) != watched->seen)
        watched->is_settled = false;
    return watched->is_settled;
}

static bool is_current(void *context) {
    struct watcher *watcher = context;
    return is_as_seen(&watcher->sites, only_sites(watcher->service)) &&
           is_as_seen(&watcher->fixtures, only_fixtures(watcher->service));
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
    struct reload_plan plan = {is_stale(&watcher->sites), is_stale(&watcher->fixtures), is_current,
                               watcher};
    struct reload_counts counts;
    bool ok = reload_by_plan(&counts, &call, plan);
    arena_free(&arena);
    if (ok) {
        watcher->sites.shown = watcher->sites.seen;
        watcher->fixtures.shown = watcher->fixtures.seen;
        if (watcher->has_failed || counts.added || counts.changed || counts.removed)
            watcher->on_reload(watcher->context, counts);
    }
    watcher->has_failed = !ok;
}

static bool have_settled(const struct watcher *watcher) {
    return watcher->sites.is_settled && watcher->fixtures.is_settled;
}

static void look_and_reload(void *context) {
    struct watcher *watcher = context;
    struct watched *sites = &watcher->sites;
    struct watched *fixtures = &watcher->fixtures;
    look(sites, only_sites(watcher->service));
    look(fixtures, only_fixtures(watcher->service));
    if (!have_settled(watcher) ||
        (sites->seen == sites->tried && fixtures->seen == fixtures->tried))
        return;
    reload(watcher);
    if (!have_settled(watcher))
        return;
    sites->tried = sites->seen;
    fixtures->tried = fixtures->seen;
}

void watcher_tick(struct watcher *watcher) {
    service_start_chore(watcher->service, &watcher->chore, look_and_reload, watcher);
}
