/* Deleting rows that no longer count. */
#ifndef DB_DISCARD_H
#define DB_DISCARD_H

#include "db/store_internal.h"

/* Within a transaction: deletes the fixture, or retires it if it is a source. */
bool discard_fixture(struct store *store, int64_t key, struct diagnostics *diag);

/* These two make their own transactions, and leave what they cannot delete. */
/* A hidden range, with the rows in it. */
bool discard_range(struct store *store, const char *tenant, int64_t first_key, int64_t last_key);
/* Whatever an earlier process left. */
void discard_leftovers(struct store *store);

#endif
