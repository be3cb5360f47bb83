/* A compact binary form of a status, which the database's packed_steps table holds.
 *
 * Unpacked texts point into the packed bytes, and lists live in `arena`. Unpacking is false if the
 * bytes are not valid, or without memory. */
#ifndef CONTRACT_PACKED_H
#define CONTRACT_PACKED_H

#include "contract/fields.h"
#include "util/text/span.h"

/* Every field of a status but Url and State. */
void packed_write_status(struct buffer *out, const wds_status *status);
/* `packed` must be exactly one status. */
bool packed_read_status(wds_status *status, struct span packed, struct arena *arena);

#endif
