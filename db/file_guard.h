/* Checks a database file before SQLite may touch it: that it is ours, and that we are its only
 * writer. Then it keeps track of the files, since their names may come to mean others. */
#ifndef DB_FILE_GUARD_H
#define DB_FILE_GUARD_H

#include "util/diagnostics.h"

#include <sys/types.h>

/* "WDSM", in the header's application_id. */
enum { APPLICATION_ID = 0x5744534D };

/* The database, and the files beside it: our lock, and SQLite's write-ahead log with its index. */
enum file_part { FILE_MAIN, FILE_LOCK, FILE_LOG, FILE_LOG_INDEX, FILE_PART_COUNT };

struct file_guard {
    char *name; /* as the user gave it */
    char *path; /* absolute, with links resolved */
    struct guarded_file {
        char *path;
        bool is_claimed; /* we hold it open, so no other file can get its inode */
        dev_t device;
        ino_t inode;
    } parts[FILE_PART_COUNT];
    int descriptors[FILE_LOCK + 1]; /* of those two parts, once they are claimed */
    int write_error;                /* the errno that makes the file read-only, or 0 */
    bool created;
    bool is_in_log_mode; /* by its header, when it was opened or its log was claimed */
};

/* If `to_write`, creates a missing file and takes the writer's lock, or sets write_error. */
bool file_guard_take(struct file_guard *guard, const char *name, bool to_write,
                     struct diagnostics *diag);
/* Call after SQLite has closed the file, whether or not file_guard_take succeeded. */
void file_guard_release(struct file_guard *guard, bool remove_if_created);

/* Call once SQLite has opened the log. */
void file_guard_claim_log(struct file_guard *guard);
/* Whether another file was copied over the database, as cp does, which keeps its inode. */
bool file_guard_was_overwritten(const struct file_guard *guard);
/* Whether another wdsmock may have used the database since we lost the lock. */
bool file_guard_may_have_successor(const struct file_guard *guard);
/* Fails if a part is lost or overwritten, since what is written then may not last. */
bool file_guard_check(const struct file_guard *guard, struct diagnostics *diag);
/* Deletes the part if it is still ours. */
void file_guard_remove(const struct file_guard *guard, enum file_part part);

/* Whether another process holds any of SQLite's locks on the database. */
bool file_guard_is_shared(const struct file_guard *guard);

#endif
