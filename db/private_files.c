/* Each file is a row of chunks. The first few are in memory, so a small database never touches the
 * disk. A later one is in a temporary file or, if that has no room or cannot be made, in memory. */
#include "db/store_internal.h"

#include "util/macros.h"

#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1024 * 1024, CHUNKS_IN_MEMORY = 8, MAX_CHUNKS = 32 * 1024 };

/* Only the one writer changes a file's size. SQLite keeps readers away from what it changes. */
struct file {
    _Atomic(int64_t) size;
    int descriptor; /* of the temporary file, or -1 */
    int64_t chunk_count;
    char *chunks[MAX_CHUNKS]; /* NULL for one that is in the temporary file */
};

struct private_files {
    sqlite3_vfs vfs;
    char name[32], uri[64];
    struct file database, log;
    pthread_mutex_t mutex; /* guards the log's index, its locks, and each file's header */
    struct file index;     /* all in memory */
    struct {
        int readers;
        bool has_writer;
    } locks[SQLITE_SHM_NLOCK];
};

/* A file as one connection has it open. */
struct handle {
    sqlite3_file base;
    struct private_files *files;
    struct file *file;
    bool holds[SQLITE_SHM_NLOCK];
};

static struct handle *handle_of(sqlite3_file *base) { return (struct handle *)base; }

/* Reserves the next chunk, so that no write to it can fail for lack of room. */
static bool reserve_on_disk(struct file *file) {
    const char *folder = getenv("TMPDIR");
    if (file->descriptor < 0)
        file->descriptor = open(folder ? folder : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return posix_fallocate(file->descriptor, file->chunk_count * CHUNK_BYTES, CHUNK_BYTES) == 0;
}

static int grow(struct file *file, int64_t size, int64_t chunks_in_memory) {
    while (file->chunk_count * CHUNK_BYTES < size) {
        char *chunk = NULL;
        if (file->chunk_count == MAX_CHUNKS)
            return SQLITE_FULL;
        if (file->chunk_count < chunks_in_memory || !reserve_on_disk(file))
            chunk =
                mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (chunk == MAP_FAILED)
            return SQLITE_IOERR_NOMEM;
        file->chunks[file->chunk_count++] = chunk;
    }
    if (size > file->size)
        file->size = size;
    return SQLITE_OK;
}

static int shrink(struct file *file, int64_t size) {
    if (size >= file->size)
        return SQLITE_OK;
    file->size = size;
    while ((file->chunk_count - 1) * CHUNK_BYTES >= size) {
        char *chunk = file->chunks[--file->chunk_count];
        if (chunk)
            munmap(chunk, CHUNK_BYTES);
    }
    if (file->descriptor >= 0 && ftruncate(file->descriptor, file->chunk_count * CHUNK_BYTES) != 0)
        return SQLITE_IOERR_TRUNCATE;
    return SQLITE_OK;
}

/* Copies between `bytes` and the file. */
static bool transfer(const struct file *file, char *bytes, size_t size, int64_t at, bool writes) {
    while (size > 0) {
        char *chunk = file->chunks[at / CHUNK_BYTES];
        size_t offset = (size_t)(at % CHUNK_BYTES);
        size_t part = size < CHUNK_BYTES - offset ? size : CHUNK_BYTES - offset;
        ssize_t done = (ssize_t)part;
        if (!chunk && writes)
            done = pwrite(file->descriptor, bytes, part, at);
        else if (!chunk)
            done = pread(file->descriptor, bytes, part, at);
        else if (writes)
            memcpy(chunk + offset, bytes, part);
        else
            memcpy(bytes, chunk + offset, part);
        if (done <= 0)
            return false;
        bytes += done;
        size -= (size_t)done;
        at += done;
    }
    return true;
}

/* A new connection reads the header before it takes any lock, while a checkpoint may write it. */
static bool transfer_guarding_header(const struct handle *handle, char *bytes, size_t size,
                                     int64_t at, bool writes) {
    if (at > 0)
        return transfer(handle->file, bytes, size, at, writes);
    pthread_mutex_lock(&handle->files->mutex);
    bool ok = transfer(handle->file, bytes, size, at, writes);
    pthread_mutex_unlock(&handle->files->mutex);
    return ok;
}

/* SQLite reads past the end only of a file that is still empty. */
static int read_file(sqlite3_file *base, void *bytes, int size, sqlite3_int64 at) {
    const struct file *file = handle_of(base)->file;
    if (at + size > file->size) {
        memset(bytes, 0, (size_t)size);
        return SQLITE_IOERR_SHORT_READ;
    }
    bool ok = transfer_guarding_header(handle_of(base), bytes, (size_t)size, at, false);
    return ok ? SQLITE_OK : SQLITE_IOERR_READ;
}

static int write_file(sqlite3_file *base, const void *bytes, int size, sqlite3_int64 at) {
    struct file *file = handle_of(base)->file;
    int result = grow(file, at + size, CHUNKS_IN_MEMORY);
    if (result == SQLITE_OK &&
        !transfer_guarding_header(handle_of(base), (char *)bytes, (size_t)size, at, true))
        return SQLITE_IOERR_WRITE;
    return result;
}

static int truncate_file(sqlite3_file *base, sqlite3_int64 size) {
    return shrink(handle_of(base)->file, size);
}

static int get_size(sqlite3_file *base, sqlite3_int64 *out) {
    *out = handle_of(base)->file->size;
    return SQLITE_OK;
}

/* A connection that closes takes this lock in order to end the log, which the others still use. */
static int lock_file(sqlite3_file *base, int level) {
    bool has_log = handle_of(base)->files->index.size > 0;
    return level == SQLITE_LOCK_EXCLUSIVE && has_log ? SQLITE_BUSY : SQLITE_OK;
}

static int map_index(sqlite3_file *base, int region, int size, int extends, volatile void **out) {
    (void)extends;
    struct private_files *files = handle_of(base)->files;
    int64_t at = (int64_t)region * size;
    pthread_mutex_lock(&files->mutex);
    int result = grow(&files->index, at + size, MAX_CHUNKS);
    *out = result == SQLITE_OK ? files->index.chunks[at / CHUNK_BYTES] + at % CHUNK_BYTES : NULL;
    pthread_mutex_unlock(&files->mutex);
    return result;
}

/* A connection never asks for a lock that it has. */
static int lock_index(sqlite3_file *base, int first, int count, int flags) {
    struct handle *handle = handle_of(base);
    struct private_files *files = handle->files;
    bool takes = flags & SQLITE_SHM_LOCK;
    bool is_exclusive = flags & SQLITE_SHM_EXCLUSIVE;
    bool is_busy = false;
    pthread_mutex_lock(&files->mutex);
    for (int i = first; takes && i < first + count; i++)
        if (files->locks[i].has_writer || (is_exclusive && files->locks[i].readers > 0))
            is_busy = true;
    for (int i = first; !is_busy && i < first + count; i++) {
        if (handle->holds[i] == takes)
            continue;
        handle->holds[i] = takes;
        if (is_exclusive)
            files->locks[i].has_writer = takes;
        else
            files->locks[i].readers += takes ? 1 : -1;
    }
    pthread_mutex_unlock(&files->mutex);
    return is_busy ? SQLITE_BUSY : SQLITE_OK;
}

static void order_memory(sqlite3_file *base) {
    pthread_mutex_lock(&handle_of(base)->files->mutex);
    pthread_mutex_unlock(&handle_of(base)->files->mutex);
}

/* What has no meaning here. NOLINTBEGIN(misc-unused-parameters): SQLite's signatures */
#pragma GCC diagnostic ignored "-Wunused-parameter"
static int give_zero(sqlite3_file *base) { return 0; }
static int do_nothing(sqlite3_file *base, int flags) { return SQLITE_OK; }
static int control_nothing(sqlite3_file *base, int operation, void *data) {
    return SQLITE_NOTFOUND;
}
static int delete_nothing(sqlite3_vfs *vfs, const char *name, int syncs) { return SQLITE_OK; }

static int find_no_lock(sqlite3_file *base, int *is_locked) {
    *is_locked = false;
    return SQLITE_OK;
}

static int find_no_file(sqlite3_vfs *vfs, const char *name, int flags, int *exists) {
    *exists = false;
    return SQLITE_OK;
}

static int keep_name(sqlite3_vfs *vfs, const char *name, int size, char *out) {
    snprintf(out, (size_t)size, "%s", name);
    return SQLITE_OK;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *base, int flags,
                     int *flags_out) {
    static const sqlite3_io_methods methods = {.iVersion = 2,
                                               .xClose = give_zero,
                                               .xRead = read_file,
                                               .xWrite = write_file,
                                               .xTruncate = truncate_file,
                                               .xSync = do_nothing,
                                               .xFileSize = get_size,
                                               .xLock = lock_file,
                                               .xUnlock = do_nothing,
                                               .xCheckReservedLock = find_no_lock,
                                               .xFileControl = control_nothing,
                                               .xSectorSize = give_zero,
                                               .xDeviceCharacteristics = give_zero,
                                               .xShmMap = map_index,
                                               .xShmLock = lock_index,
                                               .xShmBarrier = order_memory,
                                               .xShmUnmap = do_nothing};
    struct private_files *files = CONTAINER_OF(vfs, struct private_files, vfs);
    base->pMethods = NULL;
    if (!(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)))
        return SQLITE_CANTOPEN;
    struct file *file = flags & SQLITE_OPEN_WAL ? &files->log : &files->database;
    *handle_of(base) = (struct handle){.base = {&methods}, .files = files, .file = file};
    if (flags_out)
        *flags_out = flags;
    return SQLITE_OK;
}
/* NOLINTEND(misc-unused-parameters) */

struct private_files *private_files_new(void) {
    const sqlite3_vfs *system = sqlite3_vfs_find(NULL);
    struct private_files *files = system ? calloc(1, sizeof *files) : NULL;
    if (!files)
        return NULL;
    files->database.descriptor = files->log.descriptor = files->index.descriptor = -1;
    pthread_mutex_init(&files->mutex, NULL);
    snprintf(files->name, sizeof files->name, "wdsmock-%p", (void *)files);
    snprintf(files->uri, sizeof files->uri, "file:private?vfs=%s", files->name);
    files->vfs = *system; /* for the time, sleep and random numbers */
    files->vfs.zName = files->name;
    files->vfs.szOsFile = sizeof(struct handle);
    files->vfs.xOpen = open_file;
    files->vfs.xDelete = delete_nothing;
    files->vfs.xAccess = find_no_file;
    files->vfs.xFullPathname = keep_name;
    sqlite3_vfs_register(&files->vfs, false);
    return files;
}

static void free_file(struct file *file) {
    shrink(file, 0);
    if (file->descriptor >= 0)
        close(file->descriptor);
}

void private_files_free(struct private_files *files) {
    if (!files)
        return;
    sqlite3_vfs_unregister(&files->vfs);
    free_file(&files->database);
    free_file(&files->log);
    free_file(&files->index);
    pthread_mutex_destroy(&files->mutex);
    free(files);
}

const char *private_files_uri(const struct private_files *files) { return files->uri; }
