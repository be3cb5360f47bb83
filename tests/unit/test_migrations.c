/* The migration runner, on scripts of its own. */
#include "tests/support/testing.h"

#include "db/migrate.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_later_migrations_run, open_database, close_database),
        cmocka_unit_test_setup_teardown(a_failed_migration_commits_nothing, open_database,
                                        close_database),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
