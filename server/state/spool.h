/* A temporary file with no name, for content that would not fit in memory. It only grows.
 * One thread at a time may write, and any may read. A zeroed spool is empty. */
#ifndef SERVER_STATE_SPOOL_H
#define SERVER_STATE_SPOOL_H

#include "util/diagnostics.h"

#include <stdio.h>
#include <sys/types.h>

struct spool {
    FILE *file;
    off_t size;
};

/* Where some bytes are. */
struct spooled {
    const struct spool *spool;
    off_t offset;
    size_t size;
};

/* False if there is no room for them, or no folder for temporary files. */
bool spool_put(struct spooled *out, struct spool *spool, const void *bytes, size_t size);
bool spool_get(void *out, const struct spooled *spooled, struct diagnostics *diag);
/* Whether it is these bytes. A zeroed one is not. */
bool spool_holds(const struct spooled *spooled, const void *bytes, size_t size);
void spool_close(struct spool *spool);

#endif
