#include "db/file_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEADER_SIZE = 100, READ_VERSION_AT = 19, APPLICATION_ID_AT = 68, LOG_MODE = 2 };

static const char *const suffixes[FILE_PART_COUNT] = {
    [FILE_MAIN] = "", [FILE_LOCK] = "-lock", [FILE_LOG] = "-wal", [FILE_LOG_INDEX] = "-shm"};

static bool cannot_open(const struct file_guard *guard, struct diagnostics *diag) {
    return FAIL_AS(diag, CAUSE_STORAGE, "cannot open the database %s: %s", guard->name,
                   strerror(errno));
}

static bool cannot_lock(const struct file_guard *guard, struct diagnostics *diag) {
    if (errno != EWOULDBLOCK)
        return cannot_open(guard, diag);
    return FAIL_AS(diag, CAUSE_CONFLICT,
                   "%s is in use by another wdsmock, and only one may write to a database; to add "
                   "tasks to a running server, use POST /_mock/tasks?scope=base",
                   guard->name);
}

static void claim(struct guarded_file *file, const struct stat *about) {
    file->is_claimed = true;
    file->device = about->st_dev;
    file->inode = about->st_ino;
}

static bool header_has_log_mode(const struct file_guard *guard) {
    unsigned char version = 0;
    return pread(guard->descriptors[FILE_MAIN], &version, 1, READ_VERSION_AT) == 1 &&
           version == LOG_MODE;
}

void file_guard_claim_log(struct file_guard *guard) {
    struct stat about;
    guard->is_in_log_mode = header_has_log_mode(guard);
    for (enum file_part part = FILE_LOG; part <= FILE_LOG_INDEX; part++)
        if (stat(guard->parts[part].path, &about) == 0)
            claim(&guard->parts[part], &about);
}

/* Whether a part that we claimed has been deleted, moved or replaced. */
static bool has_lost(const struct file_guard *guard, enum file_part part) {
    const struct guarded_file *file = &guard->parts[part];
    struct stat about;
    if (!file->is_claimed)
        return false;
    return stat(file->path, &about) != 0 || about.st_dev != file->device ||
           about.st_ino != file->inode;
}

/* SQLite lets nobody end log mode while we are connected, and a database at rest is not in it. */
bool file_guard_was_overwritten(const struct file_guard *guard) {
    return guard->is_in_log_mode && !header_has_log_mode(guard);
}

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec ? a.tv_nsec > b.tv_nsec : a.tv_sec > b.tv_sec;
}

/* Deleting or moving the lock has set its time of change. */
bool file_guard_may_have_successor(const struct file_guard *guard) {
    struct stat lock, database;
    if (!has_lost(guard, FILE_LOCK))
        return false;
    if (has_lost(guard, FILE_LOG) && access(guard->parts[FILE_LOG].path, F_OK) == 0)
        return true;
    return file_guard_is_shared(guard) || fstat(guard->descriptors[FILE_LOCK], &lock) != 0 ||
           fstat(guard->descriptors[FILE_MAIN], &database) != 0 ||
           is_later(database.st_mtim, lock.st_ctim);
}

bool file_guard_check(const struct file_guard *guard, struct diagnostics *diag) {
    bool was_overwritten = file_guard_was_overwritten(guard);
    for (enum file_part part = 0; part < FILE_PART_COUNT; part++)
        if (has_lost(guard, part) || (part == FILE_MAIN && was_overwritten))
            return FAIL_AS(diag, CAUSE_STORAGE,
                           "%s%s was deleted, moved or replaced while in use, so the change cannot "
                           "be saved and was not made; restart wdsmock",
                           guard->name, suffixes[part]);
    return true;
}

void file_guard_remove(const struct file_guard *guard, enum file_part part) {
    if (guard->parts[part].is_claimed && !has_lost(guard, part))
        unlink(guard->parts[part].path);
}

bool file_guard_is_shared(const struct file_guard *guard) {
    struct flock whole_file = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(guard->descriptors[FILE_MAIN], F_GETLK, &whole_file) != 0 ||
           whole_file.l_type != F_UNLCK;
}

/* The lock is a file beside the database. On the database itself it would clash with SQLite's own
 * locks wherever flock is emulated, as on NFS and in Docker Desktop's mounts. */
static bool take_lock(struct file_guard *guard, struct diagnostics *diag) {
    struct guarded_file *file = &guard->parts[FILE_LOCK];
    for (;;) {
        struct stat held, named;
        int lock = open(file->path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
        if (lock < 0) {
            guard->write_error = errno;
            return true;
        }
        if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
            cannot_lock(guard, diag);
            close(lock);
            return false;
        }
        if (fstat(lock, &held) == 0 && held.st_nlink > 0 && stat(file->path, &named) == 0) {
            guard->descriptors[FILE_LOCK] = lock;
            claim(file, &named);
            return true;
        }
        close(lock); /* its last holder removed it meanwhile */
    }
}

/* Reads the header itself, since SQLite may create or recover side files just by looking. */
static bool check_owner(struct file_guard *guard, struct diagnostics *diag) {
    unsigned char header[HEADER_SIZE];
    ssize_t size = read(guard->descriptors[FILE_MAIN], header, sizeof header);
    if (size < 0)
        return cannot_open(guard, diag);
    if (size == 0)
        return true; /* an empty file is a new database */
    if (size < HEADER_SIZE || memcmp(header, "SQLite format 3", sizeof "SQLite format 3") != 0)
        return FAIL_AS(diag, CAUSE_STORAGE,
                       "%s is not a SQLite database, or is damaged; it was left untouched",
                       guard->name);
    uint32_t id = 0;
    for (int i = 0; i < 4; i++)
        id = id << 8 | header[APPLICATION_ID_AT + i];
    if (id != APPLICATION_ID)
        return FAIL_AS(diag, CAUSE_STORAGE, "%s is not a wdsmock database; it was left untouched",
                       guard->name);
    guard->is_in_log_mode = header[READ_VERSION_AT] == LOG_MODE;
    return true;
}

static bool name_parts(struct file_guard *guard, struct diagnostics *diag) {
    for (enum file_part part = 0; part < FILE_PART_COUNT; part++) {
        char *path;
        if (asprintf(&path, "%s%s", guard->path, suffixes[part]) < 0)
            return FAIL_NO_MEMORY(diag);
        guard->parts[part].path = path;
    }
    return true;
}

/* It stays open until SQLite is done, as closing it would drop the process's locks on the file. */
static bool claim_main(struct file_guard *guard, struct diagnostics *diag) {
    struct stat about;
    int file = open(guard->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return cannot_open(guard, diag);
    if (stat(guard->path, &about) != 0) {
        cannot_open(guard, diag);
        close(file);
        return false;
    }
    guard->descriptors[FILE_MAIN] = file;
    claim(&guard->parts[FILE_MAIN], &about);
    return true;
}

bool file_guard_take(struct file_guard *guard, const char *name, bool to_write,
                     struct diagnostics *diag) {
    guard->name = strdup(name);
    if (!guard->name)
        return FAIL_NO_MEMORY(diag);
    bool creates = to_write && access(name, F_OK) != 0;
    if (creates) {
        int file = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        if (file < 0)
            return cannot_open(guard, diag);
        close(file);
    }
    struct stat about;
    guard->path = realpath(name, NULL);
    if (!guard->path || stat(guard->path, &about) != 0)
        return cannot_open(guard, diag);
    if (!S_ISREG(about.st_mode))
        return FAIL_AS(diag, CAUSE_STORAGE, "cannot open the database %s: it is not a file", name);
    if (!name_parts(guard, diag) || (to_write && !take_lock(guard, diag)))
        return false;
    if (!claim_main(guard, diag))
        return false;
    guard->created = creates && about.st_size == 0;
    if (to_write && !guard->write_error && access(guard->path, W_OK) != 0)
        guard->write_error = errno;
    return check_owner(guard, diag);
}

void file_guard_release(struct file_guard *guard, bool remove_if_created) {
    if (guard->created && remove_if_created)
        file_guard_remove(guard, FILE_MAIN);
    file_guard_remove(guard, FILE_LOCK);
    for (enum file_part part = 0; part < FILE_PART_COUNT; part++) {
        if (part <= FILE_LOCK && guard->parts[part].is_claimed)
            close(guard->descriptors[part]);
        free(guard->parts[part].path);
    }
    free(guard->path);
    free(guard->name);
    *guard = (struct file_guard){0};
}
