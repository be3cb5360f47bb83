/* The inside of a store, shared by the files of this folder. */
#ifndef DB_STORE_INTERNAL_H
#define DB_STORE_INTERNAL_H

#include "db/cursor.h"
#include "db/file_guard.h"
#include "db/store.h"
#include "util/queue.h"
#include "util/threads/lock.h"

enum { MAX_READERS = 4 };

/* A connection that reads, lent to one thread at a time. It stays in its read transaction until
 * somebody writes, since taking a file's lock anew costs two system calls. */
struct store_reader {
    struct db_connection db;
    bool is_lent;
    bool is_outdated; /* a write began before it was returned */
};

struct store {
    enum store_mode mode;
    struct file_guard file;              /* zeroed in a private store */
    struct private_files *private_files; /* also for the migrated copy of a file; else NULL */
    bool is_accepted;                    /* the file is ours and sound */
    bool is_writable;
    atomic_bool is_interrupted;
    const struct lock *forbidden_lock; /* or NULL */

    pthread_mutex_t mutex; /* guards this group, and is held only briefly */
    pthread_cond_t reader_returned;
    struct store_reader readers[MAX_READERS];
    bool is_writing;
    struct queue released; /* ranges of keys, the oldest first */
    int64_t released_count;

    struct lock write_lock; /* guards all below */
    struct db_connection writer;
    struct store_change *open_change; /* whose transaction is open, even while it is paused */
    int64_t last_key;
    double transaction_began; /* by stopwatch_seconds */
    bool has_committed;
    bool has_early_reader; /* one that began before the log did */
    bool is_short_of_room;
    bool was_reset; /* some tenant, whose rows are not all deleted yet */
    /* A seed is one transaction from its opening, so that a refusal undoes its migration too. */
    bool defers_commits;
};

/* read.c */

/* Connects a reader to the writer's database. */
bool store_connect_reader(struct store *store, struct store_reader *reader, const char *path,
                          struct diagnostics *diag);
/* Tells the readers that a write begins, or has ended. */
void store_set_writing(struct store *store, bool is_writing);
/* The next two columns, which must be a key and a last_key. */
struct row_keys store_read_keys(struct cursor *row);

/* write_rows.c */

/* Within a transaction. Sets the row's keys. `yield`, unless it is NULL, is called now and then,
 * and may commit: the fixture's own row comes first, so that its other rows can be found again. */
bool store_write_rows(struct store_change *change, struct fixture_row *row,
                      bool (*yield)(struct store_change *change));

/* change.c */

/* Deletes the rows that an earlier process left, and that do not count. */
void store_delete_leftovers(struct store *store);

/* disk.c: a file's write-ahead log. While serving, the log makes commits cheap and lets others
 * read. At rest there is none, so the database is one file, which can be copied or mounted. */

/* For a file that will only be read: what to open it by. NULL after an error. */
const char *disk_name_for_reading(const struct file_guard *file, struct arena *arena,
                                  struct diagnostics *diag);
/* Call before the first write. If a reader has the file, this lets us write all the same. */
void disk_bypass_reader(struct store *store, struct diagnostics *diag);
/* Call outside a transaction. If there can be no log, as on a full disk, each write reports its own
 * error, and the next call tries again. */
void disk_keep_log(struct store *store);
/* Call just before the writer closes. It warns if the database alone may not be whole. */
void disk_end_log(struct store *store, struct diagnostics *diag);

/* disk.c: free space. Deleting rows is a write too, so some is kept for that. */

/* Whether a short transaction is in no danger of filling the disk. */
bool disk_has_ample_room(const struct store *store);
/* Call between transactions. Sets store->is_short_of_room and, if so, frees what the log took. */
void disk_reclaim_log(struct store *store);
/* Call before a change commits. Fails if it would take the room that is kept for deleting. */
bool disk_check_reserve(struct store *store, struct diagnostics *diag);
/* Call between transactions, after deleting. A file shrinks only after a reset on a nearly full
 * disk. */
void disk_give_back_room(struct store *store);

/* private_files.c: the files of a private database, as a SQLite VFS. They have no names, so nothing
 * is left of them however the process ends. SQLite's own databases without a name have no
 * write-ahead log, so there a read would wait for each write. */

struct private_files;

/* NULL without memory. */
struct private_files *private_files_new(void);
/* Close every connection first. NULL is allowed. */
void private_files_free(struct private_files *files);

/* What SQLite opens the database by. The first connection must keep its journal and its temporary
 * tables in memory, and must start the log before a second one opens. */
const char *private_files_uri(const struct private_files *files);

#endif
