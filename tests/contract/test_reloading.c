/* Changing the base set from C. */
#include "tests/support/testing.h"

#include <stdatomic.h>
#include <unistd.h>

static char path[32];

static void save(const char *text) {
    FILE *file = fopen(path, "w");
    fputs(text, file);
    fclose(file);
}

static int make_file(void **state) {
    snprintf(path, sizeof path, "/tmp/wdsmock-XXXXXX");
    close(mkstemp(path));
    save("Id: t\nState: Created");
    return 0;
}

static int remove_file(void **state) { return unlink(path); }

static void the_base_set_outlasts_a_reset(void **state) {
    wdsmock_error error;
    assert_int_equal(wdsmock_seed_base(*state, "Id: t\nState: Deleted", &error), 0);
    assert_int_equal(wdsmock_reset_all(*state, &error), 0);
    assert_int_equal(wdsmock_polls(*state, "any", "t"), 0);
    assert_int_equal(wdsmock_seed_base(*state, "- {Id: u, State: 0}\n- {Id: v}", &error), -1);
    assert_contains(error.message, "line 2: $[1].State");
    assert_int_equal(wdsmock_polls(*state, "any", "u"), -1);
}

static void a_reload_is_all_or_nothing(void **state) {
    char *given = strdup(path);
    wdsmock_options options = {WDSMOCK_OPTIONS_VERSION, .fixtures = (const char **)&given,
                               .fixture_count = 1};
    wdsmock *mock;
    wdsmock_error error;
    assert_int_equal(wdsmock_start(&mock, &options, &error), 0);
    *given = '?'; /* it was copied */
    wds_client *client = client_of(mock, WDS_API_V3, false);
    save("- {Id: t, State: Handled}\n- {Id: u}");
    assert_int_equal(wdsmock_reload(mock, &error), -1);
    assert_contains(error.message, ":2: $[1].State");
    assert_string_equal(poll_state(client, "t"), "Created");
    save("Id: t\nState: Deleted");
    assert_int_equal(wdsmock_reload(mock, &error), 0);
    assert_string_equal(poll_state(client, "t"), "Deleted");
    wds_client_free(client);
    wdsmock_stop(mock);
    free(given);
}

static void note_reload(void *has_reloaded, wdsmock_log_level level, const char *line) {
    if (level == WDSMOCK_LOG_RELOAD && strstr(line, "1 added"))
        *(atomic_bool *)has_reloaded = true;
}

static void files_are_watched_only_if_asked(void **state) {
    const char *paths[] = {path};
    atomic_bool has_reloaded = false;
    wdsmock *still, *mock;
    wdsmock_options options = {WDSMOCK_OPTIONS_VERSION, .fixtures = paths, .fixture_count = 1,
                               .log = note_reload, .log_context = &has_reloaded};
    assert_int_equal(wdsmock_start(&still, &options, NULL), 0);
    options.watch = true;
    assert_int_equal(wdsmock_start(&mock, &options, NULL), 0);
    for (int round = 0; round < 2; round++) {
        has_reloaded = false;
        save(round ? "Id: v\nState: 0" : "Id: u\nState: 0");
        for (int tries = 0; tries < 12000 && !has_reloaded; tries++)
            usleep(10000);
    }
    assert_int_equal(wdsmock_polls(mock, NULL, "v"), 0);
    assert_int_equal(wdsmock_polls(still, NULL, "t"), 0);
    wdsmock_stop(mock);
    wdsmock_stop(still);
}

#define FILE_TEST(test) cmocka_unit_test_setup_teardown(test, make_file, remove_file)

int main(void) {
    const struct CMUnitTest tests[] = {
        MOCK_TEST(the_base_set_outlasts_a_reset),
        FILE_TEST(a_reload_is_all_or_nothing),
        FILE_TEST(files_are_watched_only_if_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
