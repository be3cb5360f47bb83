#include "server/service/fixtures.h"

#include "server/service/service_internal.h"
#include "server/state/startup.h"
#include "util/stopwatch.h"

#include <sys/stat.h>

enum { HIDDEN_CHANGES_NAMED = 10 };

static bool check_each(struct strings paths, struct diagnostics *diag) {
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        struct stat about;
        bool is_pipe =
            stat(path, &about) == 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode);
        if (is_pipe || strcmp(path, "-") == 0)
            return FAIL_AS(diag, CAUSE_CONFLICT,
                           "%.400s is stdin or a pipe, which cannot be read again; give a file",
                           path);
    }
    return true;
}

bool reload_check_paths(struct loader_paths paths, struct diagnostics *diag) {
    return check_each(paths.sites, diag) && check_each(paths.fixtures, diag);
}

static void count_changes(struct reload_counts *counts, const struct call *call,
                          const struct base *change, enum base_layer which) {
    const struct layer *layers = state_of(call)->base.layers;
    struct layer_walk walk = layer_walk_begin(&change->layers[which]);
    size_t named = 0;
    for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk)) {
        const struct entry *old = layer_find(&layers[which], entry->kind, entry->link.key);
        if (!old)
            counts->added++;
        else if (entry->is_removed)
            counts->removed++;
        else if (entry->digest != old->digest) /* a Match or a Route may only have moved */
            counts->changed++;
        if (layer_find(&layers[BASE_SEEDED], entry->kind, entry->link.key) &&
            named++ < HIDDEN_CHANGES_NAMED)
            diagnostics_warn(call->diag,
                             "the change to \"%.80s\" has no effect, because a fixture with the "
                             "same id was seeded into the base set and overrides it",
                             entry->link.key);
    }
}

static struct fingerprint look_at(const struct service *service, enum base_layer which) {
    return loader_fingerprint(startup_paths_of(which, service->paths));
}

static bool is_as_loaded(const struct service *service, enum base_layer which,
                         const struct fingerprint *now) {
    return strcmp(now->text, service->state.base.files[which].text) == 0;
}

static struct watched *watched_of(struct watcher *watcher, enum base_layer which) {
    return which == BASE_SITES ? &watcher->sites : &watcher->fixtures;
}

static void look_again(struct watcher *watcher, enum base_layer which) {
    enum { REST_PER_LOOK = 9 }; /* so that very many files take no more than a tenth of the time */
    struct watched *watched = watched_of(watcher, which);
    double start = stopwatch_seconds();
    struct fingerprint fingerprint = look_at(watcher->service, which);
    double end = stopwatch_seconds();
    watched->is_settled = strcmp(fingerprint.text, watched->fingerprint.text) == 0;
    watched->fingerprint = fingerprint;
    watched->next_look = watched->is_settled ? end + (end - start) * REST_PER_LOOK : 0;
    if (!watched->is_settled)
        watcher->has_failed = false;
}

static bool have_settled(const struct watcher *watcher) {
    return watcher->sites.is_settled && watcher->fixtures.is_settled;
}

/* Reads nothing if the files are surely those that were loaded. `watcher` may be NULL. */
static bool read_if_changed(struct base *change, const struct call *call, enum base_layer which,
                            struct watcher *watcher) {
    struct service *service = call->service;
    struct fingerprint now =
        watcher ? watched_of(watcher, which)->fingerprint : look_at(service, which);
    change->files[which] = service->state.base.files[which];
    if (is_as_loaded(service, which, &now) && !change->files[which].is_too_recent)
        return true;
    struct loader_options loader = {.diag = call->diag,
                                    .is_stopping = &service->is_stopping,
                                    .keep_secrets = service->keeps_secrets};
    bool ok = startup_read_layer(change, &service->state, which, service->paths, &loader);
    if (watcher) /* a file may have been saved while it was read */
        look_again(watcher, which);
    return ok;
}

/* With a watcher whose files have not settled, it fails and logs nothing. */
static bool reload(struct reload_counts *out, const struct call *call, struct watcher *watcher) {
    struct service *service = call->service;
    assert(workers_is_running(service->workers, ALL_TENANTS));
    struct base change = {0};
    *out = (struct reload_counts){0};
    bool ok = reload_check_paths(service->paths, call->diag) &&
              read_if_changed(&change, call, BASE_SITES, watcher) &&
              read_if_changed(&change, call, BASE_FIXTURES, watcher);
    bool is_current = !watcher || have_settled(watcher);
    if (ok && is_current) {
        count_changes(out, call, &change, BASE_SITES);
        count_changes(out, call, &change, BASE_FIXTURES);
    }
    ok = ok && is_current && change_base_set(call, &change);
    if (ok)
        memcpy(service->state.base.files, change.files, sizeof change.files);
    else if (is_current && !service->is_stopping)
        diagnostics_warn(&service->log, "not reloaded, so the last good fixtures stay: %s",
                         call->diag->first);
    layer_free_base(&change);
    store_delete_released(service->state.private_store, 0);
    return ok;
}

bool service_reload(struct reload_counts *out, const struct call *call) {
    return reload(out, call, NULL);
}

static void log_warning(void *log, bool is_warning, const char *line) {
    if (is_warning)
        diagnostics_warn(log, "%s", line);
}

static void look_and_reload(void *chore) {
    struct watcher *watcher = CONTAINER_OF(chore, struct watcher, chore);
    struct service *service = watcher->service;
    bool is_stale = watcher->has_complained;
    for (enum base_layer which = BASE_SITES; which <= BASE_FIXTURES; which++) {
        if (stopwatch_seconds() >= watched_of(watcher, which)->next_look)
            look_again(watcher, which);
        is_stale |= !is_as_loaded(service, which, &watched_of(watcher, which)->fingerprint);
    }
    if (!is_stale || !have_settled(watcher) || watcher->has_failed)
        return;
    struct arena arena = {0};
    struct diagnostics diag = {.listener = log_warning, .context = &service->log};
    struct call call = {service, ALL_TENANTS, &arena, &diag, .has_turn = true};
    struct reload_counts counts;
    if (reload(&counts, &call, watcher)) {
        if (watcher->has_complained || counts.added || counts.changed || counts.removed)
            watcher->on_reload(watcher->context, counts);
        watcher->has_complained = false;
    } else if (have_settled(watcher)) {
        watcher->has_failed = true;
        watcher->has_complained = true;
    }
    arena_free(&arena);
}

bool reload_check_watched(struct loader_paths paths, struct diagnostics *diag) {
    if (paths.sites.count + paths.fixtures.count == 0)
        diagnostics_warn(diag, "there is nothing to watch without --fixtures or --site");
    return reload_check_paths(paths, diag);
}

void reload_tick(struct watcher *watcher) {
    service_start_chore(watcher->service, &watcher->chore, look_and_reload);
}
