/* The Runner of each crawler of a tenant. Every call needs the turn. For the service only. */
#ifndef SERVER_SERVICE_RUNNERS_H
#define SERVER_SERVICE_RUNNERS_H

#include "server/fixtures/readers.h"
#include "server/service/service_internal.h"
#include "server/state/crawler_progress.h"

/* NULL after an error. */
struct entry *runners_find_crawler(const struct call *call, const char *name);
/* The caller releases out->task, whatever this returns. */
bool runners_read_submitted(struct crawler_parts *out, const struct call *call,
                            const struct entry *crawler);

/* The crawler's progress, if its Runner has the document; else NULL. */
struct crawler_progress *runners_find(const struct call *call, const char *name);
/* The same, after giving it the document if need be. NULL after an error. */
struct crawler_progress *runners_start(const struct call *call, const char *name);

/* Makes the next write of a Runner that has work. If that finishes an item, *match is the Match
 * that decided it, held; else NULL. */
bool runners_write(struct entry **match, struct runner *runner, const struct call *call);

/* A dispatcher has written `task`. False if a real Runner would overwrite that; either way, it
 * notes what is lost. `progress` may be NULL. */
bool runners_would_take(const struct call *call, const struct crawler_progress *progress,
                        const json_t *task);
/* These two start a Runner that has just got its document where a real one would, and note what
 * that loses. The first is for a dispatcher's document, which was written as `given`. */
void runners_start_dispatched(const struct call *call, struct crawler_progress *progress,
                              const json_t *given);
void runners_start_backup(const struct call *call, struct crawler_progress *progress);
/* Tells the rules of conduct of a Runner's new batch. */
void runners_note_batch(const struct call *call, const struct crawler_progress *progress);

#endif
