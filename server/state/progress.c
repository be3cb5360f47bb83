#include "server/state/progress.h"

#include "server/state/subject.h"

#include <stdlib.h>

struct progress *progress_find(const struct tenant *tenant, const struct entry *task) {
    struct progress *progress = map_find(&tenant->progress, task->link.key);
    return progress && progress->task == task ? progress : NULL;
}

struct progress *progress_get(struct state *state, struct tenant *tenant, struct entry *task,
                              struct diagnostics *diag) {
    /* This spares most polls a search, and the cold memory that one touches. */
    if (task->last_poller == tenant->serial)
        return task->last_progress;
    struct progress *progress = map_find(&tenant->progress, task->link.key);
    if (progress && progress->task != task) {
        progress_restart(state, tenant, task->link.key, task);
        progress = progress_find(tenant, task);
    }
    if (!progress)
        progress = map_add_new(&tenant->progress, task->link.key, sizeof *progress);
    if (!progress) {
        FAIL_NO_MEMORY(diag);
        return NULL;
    }
    if (!progress->task)
        progress->task = entry_hold(task);
    task->was_used = true;
    task->last_poller = tenant->serial;
    task->last_progress = progress;
    return progress;
}

void progress_restart(struct state *state, struct tenant *tenant, const char *id,
                      struct entry *current) {
    struct progress *progress = map_find(&tenant->progress, id);
    if (!progress || progress->task == current)
        return;
    struct entry *task = progress->task;
    task->last_poller = 0;
    bool goes_on = current && current->source && current->source == task->source;
    struct polling next = {0};
    if (goes_on) {
        next.pacing = progress->polling.pacing;
        progress->polling.pacing = (struct pacing){0};
    }
    struct subject subject = subject_for_log(state, tenant, task);
    conduct_check_excess(&progress->polling, &task->script, subject_sink(&subject));
    if (goes_on) {
        progress->task = entry_hold(current);
        progress->polling = next;
    } else {
        map_remove(&tenant->progress, &progress->link);
        free(progress);
    }
    entry_release(task);
}
