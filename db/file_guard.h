/* Checks a database file before SQLite may touch it: that it is ours, and that we
 * are its only writer. */
#ifndef DB_FILE_GUARD_H
#define DB_FILE_GUARD_H

#include "util/diagnostics.h"

/* "WDSM", in the header's application_id. */
enum { APPLICATION_ID = 0x5744534D };

struct file_guard {
    char *name;      /* as the user gave it */
    char *path;      /* absolute, with links resolved */
    char *lock_path; /* set while the lock is held */
    int lock;
    int write_error; /* the errno that makes the file read-only, or 0 */
    bool created;
};

/* If `to_write`, creates a missing file and takes the writer's lock, or sets write_error. */
bool file_guard_take(struct file_guard *guard, const char *name, bool to_write,
                     struct diagnostics *diag);
/* Call after SQLite has closed the file, whether or not file_guard_take succeeded. */
void file_guard_release(struct file_guard *guard, bool remove_if_created);

#endif
