/* How SmoothCrawler's Runner and Backup Runner move a Task document. */
#ifndef SERVER_SMOOTHCRAWLER_RUNNER_H
#define SERVER_SMOOTHCRAWLER_RUNNER_H

#include "contract/fixture.h"
#include "server/smoothcrawler/batch.h"

struct runner {
    const struct batch *batch;
    struct batch_position position;
    json_t *task;        /* the document as last written; whoever sets it releases it */
    bool is_stopped;     /* it has died, and writes nothing more */
    bool has_begun_item; /* so the next write is that item's outcome */
};

/* Makes the next write, if there is one. If has_begun_item, `outcome` is how that item ended.
 * Without memory it is false, and changes nothing. */
bool runner_write(struct runner *runner, const struct step *outcome);

/* Whether a Backup takes over from a Runner that died here. */
bool runner_backup_takes_over(const struct runner *dead);
/* The new document with which it then starts; NULL without memory. */
json_t *runner_backup_document(const struct runner *dead);

#endif
