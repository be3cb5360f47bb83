/* The connections that read, lent to one thread at a time. Each stays in its read transaction
 * until somebody writes, since taking the file's lock anew costs two system calls. */
#ifndef DB_READERS_H
#define DB_READERS_H

#include "db/connection.h"

#include <pthread.h>

enum { MAX_READERS = 4 };

/* One connection is kept for short reads, so that a poll never waits for a long one. */
enum read_length { READ_SHORT, READ_LONG };

struct readers {
    pthread_mutex_t mutex;
    pthread_cond_t returned;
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

/* Call one of these two. The first opens every connection now, since the file may be moved later,
 * and borrows `name`. The second lends only `db`, which may write too if there is one thread. */
bool readers_open_file(struct readers *readers, const char *path, const char *name,
                       struct diagnostics *diag);
void readers_use_connection(struct readers *readers, struct db_connection *db);

/* A connection that sees every commit so far; NULL after an error. */
struct db_connection *readers_borrow(struct readers *readers, enum read_length length,
                                     struct diagnostics *diag);
void readers_return(struct readers *readers, struct db_connection *db);

/* Call around each write. */
void readers_begin_write(struct readers *readers);
void readers_end_write(struct readers *readers);

#endif
