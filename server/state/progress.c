#include "server/state/tasks.h"

#include <stdlib.h>

struct progress *progress_find(const struct state *state, const struct tenant *tenant,
                               const struct entry *task) {
    assert(lock_is_held(&state->lock));
    /* This spares most polls a search, and the cold memory that one touches. */
    if (task->last_poller && task->last_poller == tenant->serial)
        return task->last_progress;
    struct progress *progress = map_find(&tenant->progress, task->link.key);
    return progress && progress->task == task ? progress : NULL;
}

struct task_view progress_view(const struct entry *task, struct progress *progress) {
    return (struct task_view){.id = task->link.key,
                              .url = task->url,
                              .job = task->lineage.job,
                              .script = &task->script,
                              .history = progress ? &progress->history : NULL,
                              .step = progress ? progress->position.step : 0,
                              .was_used = task->was_used,
                              .was_announced = task->was_announced,
                              .is_from_earlier_run = task->is_from_earlier_run};
}

/* Whether a job has only copied the same source again. `current` may be NULL. */
static bool goes_on(const struct progress *progress, const struct entry *current) {
    return current && current->source && current->source == progress->task->source;
}

/* Makes it the progress of `current`, which may be NULL. */
static void start_over(struct tenant *tenant, struct progress *progress, struct entry *current) {
    struct entry *task = progress->task;
    struct task_view view = progress_view(task, progress);
    task->last_poller = 0;
    conduct_restart_task(&tenant->conduct, &view, goes_on(progress, current));
    progress->task = current ? entry_hold(current) : NULL;
    progress->position = (struct script_position){0};
    entry_release(task);
}

struct progress *progress_get(struct state *state, struct tenant *tenant, struct entry *task) {
    assert(lock_is_held(&state->lock));
    if (task->last_poller == tenant->serial)
        return task->last_progress;
    struct progress *progress = map_find(&tenant->progress, task->link.key);
    if (!progress) {
        progress = map_add_new(&tenant->progress, task->link.key, sizeof *progress);
        if (!progress)
            return NULL;
        progress->task = entry_hold(task);
    } else if (progress->task != task) {
        /* In place, since a report may be walking the map. */
        start_over(tenant, progress, task);
    }
    task->last_poller = tenant->serial;
    task->last_progress = progress;
    return progress;
}

void progress_restart(struct state *state, struct tenant *tenant, const char *id,
                      struct entry *current) {
    assert(lock_is_held(&state->lock));
    struct progress *progress = map_find(&tenant->progress, id);
    if (!progress || progress->task == current)
        return;
    start_over(tenant, progress, goes_on(progress, current) ? current : NULL);
    if (progress->task)
        return;
    map_remove(&tenant->progress, &progress->link);
    progress_free(progress);
}

void progress_free(void *record) {
    struct progress *progress = record;
    entry_release(progress->task);
    free(progress);
}

struct route_progress {
    struct map_link link; /* its key is the Route's id */
    struct entry *route;  /* held */
    struct script_position position;
};

struct script_position *progress_in_route(struct tenant *tenant, struct entry *route) {
    struct route_progress *progress = map_find(&tenant->routes, route->link.key);
    if (!progress)
        progress = map_add_new(&tenant->routes, route->link.key, sizeof *progress);
    if (!progress)
        return NULL;
    struct entry *earlier = progress->route;
    /* A reload may have given the same Route a new entry, for its place among the others. */
    if (earlier != route && !(earlier && route->digest && route->digest == earlier->digest))
        progress->position = (struct script_position){0};
    progress->route = entry_hold(route);
    entry_release(earlier);
    return &progress->position;
}

void progress_forget_route(struct tenant *tenant, const char *id) {
    struct route_progress *progress = map_find(&tenant->routes, id);
    if (!progress)
        return;
    map_remove(&tenant->routes, &progress->link);
    progress_free_route(progress);
}

void progress_free_route(void *record) {
    struct route_progress *progress = record;
    entry_release(progress->route);
    free(progress);
}
