/* The migration runner, and the schema that stands in for the first migrations. */
#include "tests/support/testing.h"

#include "db/migrate.h"
#include "util/buffer.h"

static int open_database(void **state) { return sqlite3_open(":memory:", (sqlite3 **)state); }

static int close_database(void **state) { return sqlite3_close(*state); }

static int format_now(sqlite3 *db) {
    int format;
    assert_int_equal(migrate_read_format(db, &format), SQLITE_OK);
    return format;
}

static void only_later_migrations_run(void **state) {
    const char *const scripts[] = {"CREATE TABLE t (a); INSERT INTO t VALUES (1)",
                                   "ALTER TABLE t ADD b"};
    assert_int_equal(migrate(*state, 0, &(struct migrations){scripts, 1}), SQLITE_OK);
    assert_int_equal(migrate(*state, format_now(*state), &(struct migrations){scripts, 2}),
                     SQLITE_OK);
    assert_int_equal(format_now(*state), 2);
    assert_int_equal(sqlite3_exec(*state, "UPDATE t SET b = a", NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_changes(*state), 1);
}

static void a_failed_migration_commits_nothing(void **state) {
    const char *const scripts[] = {"CREATE TABLE t (a)", "NOT SQL"};
    assert_int_not_equal(migrate(*state, 0, &(struct migrations){scripts, 2}), SQLITE_OK);
    assert_int_equal(sqlite3_exec(*state, "ROLLBACK", NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(format_now(*state), 0);
    assert_int_not_equal(sqlite3_exec(*state, "SELECT * FROM t", NULL, NULL, NULL), SQLITE_OK);
}

static int add_row(void *text, int count, char **values, char **names) {
    for (int i = 0; i < count; i++)
        buffer_format(text, "%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
    return 0;
}

static void describe(struct buffer *out, const struct migrations *migrations) {
    static const char sql[] =
        "SELECT m.name, c.* FROM sqlite_master m, pragma_table_info(m.name) c ORDER BY 1, 2;"
        "SELECT m.name, k.* FROM sqlite_master m, pragma_foreign_key_list(m.name) k ORDER BY 1, 2;"
        "SELECT name, sql FROM sqlite_master WHERE type <> 'table' ORDER BY 1; PRAGMA user_version";
    sqlite3 *db;
    sqlite3_open(":memory:", &db);
    assert_int_equal(migrate(db, 0, migrations), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, add_row, out, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static void a_new_database_is_the_same_as_a_migrated_one(void **state) {
    struct buffer new = {0};
    struct buffer migrated = {0};
    describe(&new, &migrate_released);
    describe(&migrated, &(struct migrations){migrate_released.scripts, migrate_released.count});
    assert_contains(buffer_text(&new), "fixtures_by_source");
    assert_string_equal(buffer_text(&new), buffer_text(&migrated));
    buffer_free(&new);
    buffer_free(&migrated);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_later_migrations_run, open_database, close_database),
        cmocka_unit_test_setup_teardown(a_failed_migration_commits_nothing, open_database,
                                        close_database),
        cmocka_unit_test(a_new_database_is_the_same_as_a_migrated_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
