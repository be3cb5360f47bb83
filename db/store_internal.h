/* The inside of a store, shared by the files of this folder. */
#ifndef DB_STORE_INTERNAL_H
#define DB_STORE_INTERNAL_H

#include "db/cursor.h"
#include "db/file_guard.h"
#include "db/readers.h"
#include "db/store.h"
#include "util/threads/lock.h"

struct store {
    struct file_guard file;
    enum store_mode mode;
    bool is_accepted; /* the file is ours and sound */
    bool is_writable;
    bool is_copy; /* of an older file that could not be migrated in place */
    atomic_bool is_interrupted;
    struct readers readers;

    struct lock write_lock; /* held by whoever is in a transaction; guards all below */
    struct db_connection writer;
    int64_t last_key;
    double transaction_began; /* by stopwatch_seconds */
    bool has_committed;
    bool has_early_reader; /* one that began before the log did */
    bool is_short_of_room;
    /* A seed is one transaction from its opening, so that a refusal undoes its migration too. */
    bool defers_commits;
};

#endif
