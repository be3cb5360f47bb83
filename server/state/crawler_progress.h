/* How far one tenant's Runner of one crawler has come. Like a script's position, it lives only in
 * memory. */
#ifndef SERVER_STATE_CRAWLER_PROGRESS_H
#define SERVER_STATE_CRAWLER_PROGRESS_H

#include "server/smoothcrawler/runner.h"
#include "server/state/entry.h"

struct item_progress {
    uint64_t polls;
    struct entry *match; /* held once the item has finished, so a later Match changes nothing */
};

struct crawler_progress {
    struct map_link link; /* its key is the crawler's name */
    struct runner runner; /* its task is NULL until the node is first read */
    struct item_progress items[];
};

/* The crawler's progress in `crawlers`, added now if it has none. It must be forgotten before the
 * crawler's entry is freed. */
struct crawler_progress *crawler_progress_get(struct map *crawlers, const struct entry *crawler,
                                              struct diagnostics *diag);
void crawler_progress_forget(struct map *crawlers, const char *name);
void crawler_progress_forget_all(struct map *crawlers);

#endif
