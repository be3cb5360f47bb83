#include "server/state/crawler_progress.h"

#include <stdlib.h>

struct crawler_progress *crawler_progress_get(struct map *crawlers, const struct entry *crawler,
                                              struct diagnostics *diag) {
    struct crawler_progress *progress = map_find(crawlers, crawler->link.key);
    if (progress)
        return progress;
    const struct batch *batch = crawler->batch;
    progress = map_add_new(crawlers, crawler->link.key,
                           sizeof *progress + batch->count * sizeof(struct item_progress));
    if (progress)
        progress->runner = (struct runner){.batch = batch, .position = batch->start};
    else
        FAIL_NO_MEMORY(diag);
    return progress;
}

static void free_progress(void *record) {
    struct crawler_progress *progress = record;
    for (size_t i = 0; i < progress->runner.batch->count; i++)
        entry_release(progress->items[i].match);
    json_decref(progress->runner.task);
    free(progress);
}

void crawler_progress_forget(struct map *crawlers, const char *name) {
    struct crawler_progress *progress = map_find(crawlers, name);
    if (!progress)
        return;
    map_remove(crawlers, &progress->link);
    free_progress(progress);
}

void crawler_progress_forget_all(struct map *crawlers) { map_free(crawlers, free_progress); }
