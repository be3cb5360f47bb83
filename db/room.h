/* Free space on the database's disk. Deleting rows is a write too, so some is kept for that. */
#ifndef DB_ROOM_H
#define DB_ROOM_H

#include "db/store_internal.h"

/* Whether a change of about `size` bytes is in no danger of filling the disk. */
bool room_is_ample(const struct store *store, size_t size);
/* Call between transactions. Sets store->is_short_of_room and, if so, frees what the log took. */
void room_reclaim_log(struct store *store);
/* Call before a change commits. Fails if it would take the room that is kept for deleting. */
bool room_check_reserve(struct store *store, struct diagnostics *diag);
/* On a nearly full disk, gives back the room of deleted rows. It takes the write lock itself. */
void room_shrink_file(struct store *store);

#endif
