/* A step's attempts as one value. Serving it takes one look-up, where its rows take dozens of steps
 * of SQLite. It is only a copy: whatever cannot be unpacked is read from the rows. */
#ifndef DB_PACKED_H
#define DB_PACKED_H

#include "contract/fields.h"
#include "util/text/span.h"

void pack_attempts(struct buffer *out, const wds_status *status);

/* Sets Result and IntermedResults, whose texts point into `packed`. False if that is not valid, or
 * without memory. */
bool unpack_attempts(wds_status *status, struct span packed, struct arena *arena);

#endif
