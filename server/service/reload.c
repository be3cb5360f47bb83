#include "server/service/reload.h"

#include "server/service/changes.h"
#include "server/state/rereading.h"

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

static void warn_of_hidden_changes(const struct call *call, const struct layer *change) {
    const struct layer *seeded = &state_of(call)->base.levels[BASE_SEEDED];
    struct layer_walk walk = layer_walk_begin(change);
    size_t named = 0;
    for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk))
        if (layer_find(seeded, entry->kind, entry->link.key) && named++ < HIDDEN_CHANGES_NAMED)
            diagnostics_warn(call->diag,
                             "the change to \"%.80s\" does not show, since one that was seeded "
                             "into the base set hides it",
                             entry->link.key);
}

static bool read_files(struct rereading *rereading, const struct call *call,
                       struct reload_plan plan) {
    struct loader_paths paths = call->service->paths;
    return reload_check_paths(paths, call->diag) &&
           (!plan.reads_sites || rereading_add(rereading, BASE_SITES, paths.sites)) &&
           (!plan.reads_fixtures || rereading_add(rereading, BASE_FIXTURES, paths.fixtures));
}

static bool show(const struct call *call, struct base *change) {
    warn_of_hidden_changes(call, &change->levels[BASE_SITES]);
    warn_of_hidden_changes(call, &change->levels[BASE_FIXTURES]);
    return change_base_set(call, change);
}

bool reload_by_plan(struct reload_counts *out, const struct call *call, struct reload_plan plan) {
    struct service *service = call->service;
    struct rereading rereading = {.state = &service->state,
                                  .loader = {.diag = call->diag,
                                             .is_stopping = &service->is_stopping,
                                             .keep_secrets = service->keeps_secrets}};
    bool ok = read_files(&rereading, call, plan);
    bool is_current = !plan.is_current || plan.is_current(plan.context);
    ok = ok && is_current && show(call, &rereading.change);
    base_free(&rereading.change);
    *out = (struct reload_counts){rereading.added, rereading.changed, rereading.removed};
    if (!ok && is_current && !service->is_stopping)
        diagnostics_warn(&service->log, "not reloaded, so the last good fixtures stay: %s",
                         call->diag->first);
    return ok;
}

bool service_reload(struct reload_counts *out, const struct call *call) {
    struct reload_plan all = {.reads_sites = true, .reads_fixtures = true};
    bool ok = reload_by_plan(out, call, all);
    if (ok)
        call->service->was_reloaded = true;
    return ok;
}
