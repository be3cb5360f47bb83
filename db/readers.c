#include "db/readers.h"

#include "db/cursor.h"

void readers_init(struct readers *readers) {
    pthread_mutex_init(&readers->mutex, NULL);
    pthread_cond_init(&readers->returned, NULL);
}

void readers_destroy(struct readers *readers) {
    for (size_t i = 0; i < MAX_READERS; i++)
        db_close(&readers->opened[i]);
    pthread_cond_destroy(&readers->returned);
    pthread_mutex_destroy(&readers->mutex);
}

bool readers_open_file(struct readers *readers, const char *path, const char *name,
                       struct diagnostics *diag) {
    readers->count = MAX_READERS;
    for (size_t i = 0; i < MAX_READERS; i++) {
        struct db_connection *db = &readers->opened[i];
        readers->slots[i].db = db;
        if (!db_open(db, path, name, false, diag))
            return false;
        /* SQLite opens the write-ahead log only at the first read. */
        if (sqlite3_exec(db->sqlite, "PRAGMA user_version", NULL, NULL, NULL) != SQLITE_OK)
            return db_fail(db, diag);
    }
    return true;
}

void readers_use_connection(struct readers *readers, struct db_connection *db) {
    readers->count = 1;
    readers->slots[0].db = db;
}

static struct reader_slot *wait_for_free_slot(struct readers *readers, enum read_length length) {
    size_t first = length == READ_LONG && readers->count > 1 ? 1 : 0;
    for (;;) {
        for (size_t i = first; i < readers->count; i++)
            if (!readers->slots[i].is_lent)
                return &readers->slots[i];
        pthread_cond_wait(&readers->returned, &readers->mutex);
    }
}

struct db_connection *readers_borrow(struct readers *readers, enum read_length length,
                                     struct diagnostics *diag) {
    pthread_mutex_lock(&readers->mutex);
    struct reader_slot *slot = wait_for_free_slot(readers, length);
    slot->is_lent = true;
    slot->is_outdated = readers->writers > 0;
    pthread_mutex_unlock(&readers->mutex);
    if (db_in_transaction(slot->db) || cursor_begin_transaction(slot->db, QUERY_BEGIN_READ, diag))
        return slot->db;
    readers_return(readers, slot->db);
    return NULL;
}

void readers_return(struct readers *readers, struct db_connection *db) {
    struct reader_slot *slot = readers->slots;
    while (slot->db != db)
        slot++;
    pthread_mutex_lock(&readers->mutex);
    if (slot->is_outdated)
        db_roll_back(db);
    slot->is_lent = false;
    pthread_cond_broadcast(&readers->returned);
    pthread_mutex_unlock(&readers->mutex);
}

void readers_begin_write(struct readers *readers) {
    pthread_mutex_lock(&readers->mutex);
    readers->writers++;
    for (size_t i = 0; i < readers->count; i++) {
        if (readers->slots[i].is_lent)
            readers->slots[i].is_outdated = true;
        else
            db_roll_back(readers->slots[i].db);
    }
    pthread_mutex_unlock(&readers->mutex);
}

void readers_end_write(struct readers *readers) {
    pthread_mutex_lock(&readers->mutex);
    readers->writers--;
    pthread_mutex_unlock(&readers->mutex);
}
