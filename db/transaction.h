/* Write transactions. SQLite has one writer at a time, so a long job commits every few
 * milliseconds and lets the others in. */
#ifndef DB_TRANSACTION_H
#define DB_TRANSACTION_H

#include "db/store_internal.h"

/* Waits for the write lock. If this is true, transaction_end must follow. */
bool transaction_begin(struct store *store, struct diagnostics *diag);
/* Commits if `keep`, else rolls back. Returns whether it committed. */
bool transaction_end(struct store *store, bool keep, struct diagnostics *diag);

/* Whether this one has run long enough to make way. */
bool transaction_is_due(struct store *store);
/* Commits, lets waiting writers go first, and begins again. Fails once the store is interrupted. */
bool transaction_renew(struct store *store, struct diagnostics *diag);

#endif
