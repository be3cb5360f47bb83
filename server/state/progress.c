#include "server/state/progress.h"

#include "server/state/subject.h"
#include "server/state/tenants.h"

#include <stdlib.h>

struct progress *progress_find(const struct tenant *tenant, const struct entry *task) {
    struct progress *progress = map_find(&tenant->progress, task->link.key);
    return progress && progress->task == task ? progress : NULL;
}

/* Whether a job has only copied the same source again. `current` may be NULL. */
static bool goes_on(const struct progress *progress, const struct entry *current) {
    return current && current->source && current->source == progress->task->source;
}

/* Makes it the progress of `current`, which may be NULL. */
static void start_over(struct state *state, struct tenant *tenant, struct progress *progress,
                       struct entry *current) {
    struct entry *task = progress->task;
    struct polling next = {0};
    task->last_poller = 0;
    if (goes_on(progress, current)) {
        next.pacing = progress->polling.pacing;
        progress->polling.pacing = (struct pacing){0};
    }
    struct subject subject = subject_for_log(state, tenant, task);
    conduct_check_excess(&progress->polling, &task->script, subject_sink(&subject));
    progress->task = current ? entry_hold(current) : NULL;
    progress->polling = next;
    buffer_free(&progress->remarks);
    entry_release(task);
}

/* NULL without memory. */
static struct progress *find_or_add(struct state *state, struct tenant *tenant,
                                    struct entry *task) {
    struct progress *progress = map_find(&tenant->progress, task->link.key);
    if (!progress) {
        progress = map_add_new(&tenant->progress, task->link.key, sizeof *progress);
        if (progress)
            progress->task = entry_hold(task);
    } else if (progress->task != task) {
        /* In place, since a report may be walking the map. */
        start_over(state, tenant, progress, task);
    }
    return progress;
}

struct progress *progress_get(struct state *state, struct tenant *tenant, struct entry *task,
                              struct diagnostics *diag) {
    /* This spares most polls a search, and the cold memory that one touches. */
    if (task->last_poller == tenant->serial)
        return task->last_progress;
    struct progress *progress = find_or_add(state, tenant, task);
    if (!progress) {
        FAIL_NO_MEMORY(diag);
        return NULL;
    }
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
    start_over(state, tenant, progress, goes_on(progress, current) ? current : NULL);
    if (progress->task)
        return;
    map_remove(&tenant->progress, &progress->link);
    progress_free(progress);
}

static bool has_text(const struct buffer *texts, const char *text) {
    BUFFER_EACH_TEXT (kept, texts)
        if (strcmp(kept, text) == 0)
            return true;
    return false;
}

void progress_remark(struct state *state, struct tenant *tenant, const char *id,
                     const char *remark) {
    enum { ENOUGH_BYTES = 1000 };
    struct entry *task = tenant_find(state, tenant, KIND_TASK, id);
    struct progress *progress = task && task->lineage.job ? find_or_add(state, tenant, task) : NULL;
    if (!progress || has_text(&progress->remarks, remark))
        return;
    struct buffer *remarks = &progress->remarks;
    if (remarks->size >= ENOUGH_BYTES)
        remark = "more remarks than are kept";
    if (!has_text(remarks, remark))
        buffer_append(remarks, remark, strlen(remark) + 1);
}

void progress_free(void *record) {
    struct progress *progress = record;
    entry_release(progress->task);
    buffer_free(&progress->remarks);
    free(progress);
}
