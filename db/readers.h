/* The connections that read, lent to one thread at a time. Each stays in its read transaction
 * until somebody writes, since taking the file's lock anew costs two system calls. */
#ifndef DB_READERS_H
#define DB_READERS_H

#include "db/connection.h"

#include <pthread.h>

enum { MAX_READERS = 8 };

struct readers {
    pthread_mutex_t mutex;
    pthread_cond_t returned;
    const char *path, *name;
    size_t count, writers;
    struct reader_slot {
        struct db_connection *db;
        bool is_lent;
        bool is_outdated; /* a write began before it was returned */
    } slots[MAX_READERS];
    struct db_connection opened[MAX_READERS];
};

void readers_init(struct readers *readers);
void readers_destroy(struct readers *readers);

/* Call one of these two. The first opens connections to the file as they are needed, and borrows
 * the texts. The second lends only `db`, which may write too if there is one thread. */
void readers_use_file(struct readers *readers, const char *path, const char *name);
void readers_use_connection(struct readers *readers, struct db_connection *db);

/* A connection that sees every commit so far; NULL after an error. */
struct db_connection *readers_borrow(struct readers *readers, struct diagnostics *diag);
void readers_return(struct readers *readers, struct db_connection *db);

/* Call around each write. */
void readers_begin_write(struct readers *readers);
void readers_end_write(struct readers *readers);

#endif
