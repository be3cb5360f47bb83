#include "server/state/crawler_progress.h"

#include <stdlib.h>

/* NULL without memory. One more, since calloc may give NULL for none. */
static struct item_progress *new_items(const struct batch *batch) {
    return calloc(batch->count + 1, sizeof(struct item_progress));
}

struct runner crawler_progress_new_runner(const struct entry *crawler) {
    const struct batch *batch = crawler->as_crawler->batch;
    int32_t last_write = crawler->as_crawler->role.die_after_writes;
    return (struct runner){.batch = batch,
                           .position = batch->start,
                           .last_write = last_write == NOT_GIVEN ? INT64_MAX : last_write};
}

struct crawler_progress *crawler_progress_get(struct map *crawlers, const struct entry *crawler,
                                              struct diagnostics *diag) {
    struct crawler_progress *progress = map_find(crawlers, crawler->link.key);
    if (progress)
        return progress;
    struct item_progress *items = new_items(crawler->as_crawler->batch);
    progress = items ? map_add_new(crawlers, crawler->link.key, sizeof *progress) : NULL;
    if (!progress) {
        free(items);
        FAIL_NO_MEMORY(diag);
        return NULL;
    }
    progress->items = items;
    progress->runner = crawler_progress_new_runner(crawler);
    return progress;
}

static void free_batch(struct crawler_progress *progress) {
    crawler_progress_drop_write(progress);
    for (size_t i = 0; i < progress->runner.batch->count; i++)
        entry_release(progress->items[i].match);
    free(progress->items);
    json_decref(progress->runner.task);
    batch_free(progress->dispatched);
}

static void free_progress(void *record) {
    free_batch(record);
    free(record);
}

void crawler_progress_forget(struct map *crawlers, const char *name) {
    struct crawler_progress *progress = map_find(crawlers, name);
    if (!progress)
        return;
    map_remove(crawlers, &progress->link);
    free_progress(progress);
}

void crawler_progress_forget_all(struct map *crawlers) { map_free(crawlers, free_progress); }

const struct batch *crawler_progress_batch(const struct map *crawlers,
                                           const struct entry *crawler) {
    const struct crawler_progress *progress = map_find(crawlers, crawler->link.key);
    return progress ? progress->runner.batch : crawler->as_crawler->batch;
}

bool crawler_progress_dispatch(struct crawler_progress *progress, json_t *task,
                               struct diagnostics *diag) {
    struct runner *runner = &progress->runner;
    struct batch *batch = batch_new(task, false);
    struct item_progress *items = batch ? new_items(batch) : NULL;
    if (!items) {
        batch_free(batch);
        return FAIL_NO_MEMORY(diag);
    }
    free_batch(progress);
    progress->items = items;
    progress->dispatched = batch;
    runner->batch = batch;
    runner->position = batch->start;
    runner->is_in_mid_run = false;
    runner->task = json_incref(task);
    runner->has_begun_item = false;
    return true;
}

void crawler_progress_confirm_write(struct crawler_progress *progress) {
    struct runner *runner = &progress->runner;
    struct pending_write *pending = &progress->pending;
    if (pending->match)
        progress->items[runner->position.at].match = pending->match;
    /* It may have been told to die since the write was prepared. */
    pending->runner.last_write = runner->last_write;
    json_decref(runner->task);
    *runner = pending->runner;
    *pending = (struct pending_write){0};
}

void crawler_progress_drop_write(struct crawler_progress *progress) {
    json_decref(progress->pending.runner.task);
    entry_release(progress->pending.match);
    progress->pending = (struct pending_write){0};
}
