#include "db/room.h"

#include "db/log.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* Rows, indexes and the log take at most about this many times the size of what is put. */
enum { GROWTH_ON_DISK = 8 };
#define SPARE_BYTES (64 * MIB)
#define SHORT_OF_ROOM_BYTES ((int64_t)(16 * MIB))
#define RESERVE_BYTES ((int64_t)MIB)

/* INT64_MAX if the disk does not tell. */
static int64_t free_bytes(const struct store *store) {
    struct statvfs disk;
    if (fstatvfs(store->file.descriptors[FILE_MAIN], &disk) != 0 || disk.f_blocks == 0)
        return INT64_MAX;
    return (int64_t)(disk.f_bavail * disk.f_frsize);
}

static int64_t size_of(const struct store *store, enum file_part part) {
    struct stat about;
    return stat(store->file.parts[part].path, &about) == 0 ? about.st_size : 0;
}

bool room_is_ample(const struct store *store, size_t size) {
    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) != 0)
        return false;
    uint64_t needed = size * GROWTH_ON_DISK + SPARE_BYTES;
    return (uint64_t)free_bytes(store) >= needed &&
           file_size.rlim_cur >= (uint64_t)size_of(store, FILE_MAIN) + needed;
}

void room_reclaim_log(struct store *store) {
    store->is_short_of_room = store->mode == STORE_SERVE && free_bytes(store) < SHORT_OF_ROOM_BYTES;
    if (store->is_short_of_room && file_guard_check(&store->file, &(struct diagnostics){0}))
        log_empty(store);
}

/* The size of the database with all that is in the log, and how much of that holds rows. */
struct sizes {
    int64_t whole, used;
};

static bool read_sizes(struct sizes *out, struct store *store, struct diagnostics *diag) {
    struct cursor row = cursor_open(&store->writer, QUERY_SIZES, diag);
    *out = (struct sizes){0};
    if (cursor_next(&row)) {
        out->whole = cursor_int(&row);
        out->used = cursor_int(&row);
    }
    return cursor_close(&row);
}

/* The log's room comes free only once the database has grown to take in what it holds. */
bool room_check_reserve(struct store *store, struct diagnostics *diag) {
    struct sizes sizes;
    if (store->mode != STORE_SERVE)
        return true;
    if (!read_sizes(&sizes, store, diag))
        return false;
    int64_t growth = sizes.whole - size_of(store, FILE_MAIN);
    if (growth <= 0 || free_bytes(store) - growth > (int64_t)SPARE_BYTES)
        return true;
    sqlite3_db_cacheflush(store->writer.sqlite); /* so that the log has taken its share */
    int64_t left = free_bytes(store) - growth;
    if (left >= 0 && left + size_of(store, FILE_LOG) >= RESERVE_BYTES)
        return true;
    return FAIL_AS(diag, CAUSE_STORAGE,
                   "%s: its disk is full, but for the room that deleting needs; reset a tenant, "
                   "delete tasks, or free some space",
                   store->file.name);
}

void room_shrink_file(struct store *store) {
    struct diagnostics ignored = {0};
    struct sizes sizes;
    lock_acquire(&store->write_lock);
    if (store->is_short_of_room && read_sizes(&sizes, store, &ignored) &&
        sizes.used < sizes.whole && sizes.used < free_bytes(store)) {
        readers_begin_write(&store->readers);
        db_run_at_once(&store->writer, "VACUUM");
        room_reclaim_log(store);
        readers_end_write(&store->readers);
    }
    lock_release(&store->write_lock);
}
