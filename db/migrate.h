/* Brings a database to the newest format. Its format is its user_version: the number of migrations
 * that it has been through. */
#ifndef DB_MIGRATE_H
#define DB_MIGRATE_H

#include <sqlite3.h>
#include <stdbool.h>

struct migrations {
    const char *const *scripts; /* scripts[n] leads from format n to n + 1 */
    int count;
    const char *schema; /* optional: makes a new database of schema_format, in place of scripts */
    int schema_format;
};

extern const struct migrations migrate_released;

/* These two return SQLite's result code. */
int migrate_read_format(sqlite3 *db, int *format);
/* Runs the migrations after `format` in one transaction, or within the one that is open. On failure
 * the caller reads the error and then rolls back. */
int migrate(sqlite3 *db, int format, const struct migrations *migrations);

#endif
