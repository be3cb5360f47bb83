#include "db/migrate.h"

#include "db/file_guard.h"
#include "util/macros.h"

#include <stdio.h>

EMBED(schema, "db/schema.sql");
EMBED(migration_001, "db/migrations/001_tasks.sql");
EMBED(migration_002, "db/migrations/002_sources.sql");
EMBED(migration_003, "db/migrations/003_sites.sql");
EMBED(migration_004, "db/migrations/004_extras.sql");

static const char *const scripts[] = {migration_001, migration_002, migration_003, migration_004};
const struct migrations migrate_released = {scripts, COUNT_OF(scripts), schema, 4};

int migrate_read_format(sqlite3 *db, int *format) {
    sqlite3_stmt *statement;
    int result = sqlite3_prepare_v2(db, "PRAGMA user_version", -1, &statement, NULL);
    if (result != SQLITE_OK)
        return result;
    *format = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int(statement, 0) : 0;
    return sqlite3_finalize(statement);
}

int migrate(sqlite3 *db, int format, const struct migrations *migrations) {
    if (format >= migrations->count)
        return SQLITE_OK;
    char stamp[128];
    snprintf(stamp, sizeof stamp,
             "PRAGMA application_id = %d; PRAGMA user_version = %d; RELEASE migration",
             APPLICATION_ID, migrations->count);
    int result = sqlite3_exec(db, "SAVEPOINT migration", NULL, NULL, NULL);
    if (result == SQLITE_OK && format == 0 && migrations->schema) {
        result = sqlite3_exec(db, migrations->schema, NULL, NULL, NULL);
        format = migrations->schema_format;
    }
    for (; result == SQLITE_OK && format < migrations->count; format++)
        result = sqlite3_exec(db, migrations->scripts[format], NULL, NULL, NULL);
    if (result != SQLITE_OK)
        return result;
    return sqlite3_exec(db, stamp, NULL, NULL, NULL);
}
