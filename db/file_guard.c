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

enum { HEADER_SIZE = 100, APPLICATION_ID_AT = 68 };

static bool cannot_open(const struct file_guard *guard, struct diagnostics *diag) {
    return FAIL_AS(diag, CAUSE_STORAGE, "cannot open the database %s: %s", guard->name,
                   strerror(errno));
}

static bool cannot_lock(const struct file_guard *guard, struct diagnostics *diag) {
    if (errno != EWOULDBLOCK)
        return cannot_open(guard, diag);
    return FAIL_AS(diag, CAUSE_CONFLICT,
                   "%s is in use by another wdsmock, and a database has one writer; "
                   "to add tasks to a running server, use POST /_mock/tasks",
                   guard->name);
}

/* The lock is a file beside the database. On the database itself it would clash with SQLite's own
 * locks wherever flock is emulated, as on NFS and in Docker Desktop's mounts. */
static bool take_lock(struct file_guard *guard, struct diagnostics *diag) {
    char *lock_path;
    if (asprintf(&lock_path, "%s-lock", guard->path) < 0)
        return FAIL_NO_MEMORY(diag);
    bool ok = true;
    while (ok && !guard->lock_path && !guard->write_error) {
        struct stat held, named;
        int lock = open(lock_path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
        if (lock < 0) {
            guard->write_error = errno;
        } else if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
            ok = cannot_lock(guard, diag);
            close(lock);
        } else if (fstat(lock, &held) == 0 && held.st_nlink > 0 && stat(lock_path, &named) == 0) {
            guard->lock = lock;
            guard->lock_path = lock_path;
        } else {
            close(lock); /* its last holder removed it meanwhile */
        }
    }
    if (!guard->lock_path)
        free(lock_path);
    return ok;
}

/* Reads the header itself, since SQLite may create or recover side files just by looking. */
static bool check_owner(const struct file_guard *guard, struct diagnostics *diag) {
    unsigned char header[HEADER_SIZE];
    int file = open(guard->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return cannot_open(guard, diag);
    ssize_t size = read(file, header, sizeof header);
    if (size < 0)
        cannot_open(guard, diag);
    close(file);
    if (size <= 0)
        return size == 0; /* an empty file is a new database */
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
    return true;
}

bool file_guard_take(struct file_guard *guard, const char *name, bool to_write,
                     struct diagnostics *diag) {
    guard->name = strdup(name);
    if (!guard->name)
        return FAIL_NO_MEMORY(diag);
    bool creates = to_write && access(name, F_OK) != 0;
    if (creates) {
        int file = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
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
    if (to_write && !take_lock(guard, diag))
        return false;
    guard->created = creates && about.st_size == 0;
    if (to_write && !guard->write_error && access(guard->path, W_OK) != 0)
        guard->write_error = errno;
    return check_owner(guard, diag);
}

void file_guard_release(struct file_guard *guard, bool remove_if_created) {
    if (guard->created && remove_if_created)
        unlink(guard->path);
    if (guard->lock_path) {
        unlink(guard->lock_path);
        close(guard->lock);
    }
    free(guard->lock_path);
    free(guard->path);
    free(guard->name);
    *guard = (struct file_guard){0};
}
