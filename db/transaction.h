/* Write transactions. SQLite has one writer at a time, so a long job commits every few
 * milliseconds and lets the others in. */
#ifndef DB_TRANSACTION_H
#define DB_TRANSACTION_H

#include "db/store_internal.h"

/* Waits for the write lock. If this is true, transaction_end must follow. */
bool transaction_begin(struct store *store, struct diagnostics *diag);
/* Commits if `keep`, else rolls back. Returns whether it committed. */
bool transaction_end(struct store *store, bool keep, struct diagnostics *diag);

/* Whether this one has run long enough to make way, or the log must stay small. */
bool transaction_is_due(struct store *store);
/* Commits, lets waiting writers go first, and begins again. Fails once the store is interrupted. */
bool transaction_renew(struct store *store, struct diagnostics *diag);

/* Hides the tenant's rows from `first_key` to the newest, so that they do not count. */
bool transaction_hide(struct store *store, const char *tenant, int64_t first_key,
                      struct diagnostics *diag);
/* Forgets that range, so that any rows that are still in it count. */
bool transaction_unhide(struct store *store, const char *tenant, int64_t first_key,
                        struct diagnostics *diag);

#endif
