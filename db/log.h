/* SQLite's write-ahead log. While serving, it makes commits cheap and lets others read. At rest
 * there is none, so the database is one file, which can be copied or mounted read-only. */
#ifndef DB_LOG_H
#define DB_LOG_H

#include "db/store_internal.h"

/* For a file that will only be read: what to open it by. NULL after an error. */
const char *log_name_for_reading(const struct file_guard *file, struct arena *arena,
                                 struct diagnostics *diag);

/* Call before the first write. If a reader has the file, this lets us write all the same. */
void log_bypass_reader(struct store *store, struct diagnostics *diag);
/* Call outside a transaction. If there can be no log, as on a full disk, each write reports its own
 * error, and the next call tries again. */
void log_keep_up(struct store *store);
/* Copies the log into the database and empties it, unless a reader is in the way. */
bool log_empty(struct store *store);
/* Call just before the writer closes. It warns if the database alone may not be whole. */
void log_end(struct store *store, struct diagnostics *diag);

#endif
