/* How far one tenant's Runner of one crawler has come. Like a script's position, it lives only in
 * memory. */
#ifndef SERVER_STATE_CRAWLER_PROGRESS_H
#define SERVER_STATE_CRAWLER_PROGRESS_H

#include "server/smoothcrawler/batch_runner.h"
#include "server/state/entry.h"

struct item_progress {
    uint64_t polls;
    struct entry *match; /* held once the item has finished, so a later Match changes nothing */
};

/* A write that counts only once ZooKeeper has it. */
struct pending_write {
    struct runner runner; /* as it will be then; its task is NULL if none is pending */
    struct entry *match;  /* held, if the write finishes an item */
};

struct crawler_progress {
    struct map_link link;        /* its key is the crawler's name */
    struct runner runner;        /* its task is NULL until the node is first read */
    struct item_progress *items; /* of the runner's batch */
    struct batch *dispatched;    /* that batch, unless it is the fixture's */
    bool is_from_dispatcher;     /* that batch, on ZooKeeper or by a PUT */
    struct pending_write pending;
};

/* As its fixture has it, but without the document. */
struct runner crawler_progress_new_runner(const struct entry *crawler);
/* The crawler's progress in `crawlers`, added now if it has none. It must be forgotten before the
 * crawler's entry is freed. */
struct crawler_progress *crawler_progress_get(struct map *crawlers, const struct entry *crawler,
                                              struct diagnostics *diag);
void crawler_progress_forget(struct map *crawlers, const char *name);
void crawler_progress_forget_all(struct map *crawlers);

/* The batch that the crawler has now. */
const struct batch *crawler_progress_batch(const struct map *crawlers, const struct entry *crawler);
/* Gives the Runner a dispatcher's valid document in place of its own. */
bool crawler_progress_dispatch(struct crawler_progress *progress, json_t *task,
                               struct diagnostics *diag);

void crawler_progress_confirm_write(struct crawler_progress *progress);
void crawler_progress_drop_write(struct crawler_progress *progress);

#endif
