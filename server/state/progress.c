#include "server/state/progress.h"

#include "server/state/subject.h"

#include <stdlib.h>

struct progress *progress_find(const struct tenant *tenant, const struct entry *task) {
    struct progress *progress = map_find(&tenant->progress, task->link.key);
    return progress && progress->task == task ? progress : NULL;
}

struct progress *progress_get(struct state *state, struct tenant *tenant, struct entry *task,
                              struct diagnostics *diag) {
    /* An incoming change may have replaced the task, and not yet have restarted it. */
    if (tenant->incoming)
        progress_restart(state, tenant, task->link.key, task);
    struct progress *progress = progress_find(tenant, task);
    if (!progress)
        progress = map_add_new(&tenant->progress, task->link.key, sizeof *progress);
    if (!progress) {
        FAIL_NO_MEMORY(diag);
        return NULL;
    }
    progress->task = task;
    if (!task->was_used) /* a store would wait for the cache */
        task->was_used = true;
    return progress;
}

void progress_restart(struct state *state, struct tenant *tenant, const char *id,
                      const struct entry *current) {
    struct progress *progress = map_find(&tenant->progress, id);
    if (!progress || progress->task == current)
        return;
    const struct entry *task = progress->task;
    bool goes_on = current && current->source && current->source == task->source;
    struct polling next = {0};
    if (goes_on) {
        next.pacing = progress->polling.pacing;
        progress->polling.pacing = (struct pacing){0};
    }
    struct subject subject = subject_for_log(state, tenant, task);
    conduct_check_excess(&progress->polling, &task->script, subject_sink(&subject));
    if (goes_on) {
        progress->task = current;
        progress->polling = next;
        return;
    }
    map_remove(&tenant->progress, &progress->link);
    free(progress);
}
