/* libwdsclient starts jobs and polls scripted tasks to their end. */
#include "tests/support/testing.h"

static void note_state(void *context, const wds_status *status) {
    size_t used = strlen(context);
    snprintf((char *)context + used, 100 - used, "%s ", wds_state_name(status->state));
}

static void wait_reaches_the_end_and_shows_each_change(void **state) {
    static const char *const cases[][2] = {{"lifecycle", "Created InProgress Handled "},
                                           {"ends-deleted", "Created InProgress Deleted "},
                                           {"accepted", "Handled "},
                                           {"stumbles", "InProgress Handled "}};
    seed(*state, JSON({"Id": "stumbles", "Steps": [{"Drop": "reset"}, {"Http": 502}, "InProgress",
                       {"State": "Deleted", "CutAfterBytes": 9}, {"Drop": "close"}, "Handled"]}));
    wds_client *client = client_of(*state, WDS_API_V3, true);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char seen[100] = "";
        wds_status *status;
        wds_wait_options options = {WDS_WAIT_OPTIONS_VERSION, .first_pause_sec = 0.001,
                                    .on_change = note_state, .context = seen};
        assert_int_equal(
            wds_task_wait(&status, client, &(wds_download_task){cases[i][0]}, &options, NULL),
            WDS_OK);
        assert_string_equal(seen, cases[i][1]);
        assert_true(wds_state_is_terminal(status->state));
        wds_status_free(status);
    }
    wds_client_free(client);
}

static void wait_gives_up_when_it_must(void **state) {
    static const struct {
        const char *id;
        wds_error_kind kind;
    } cases[] = {{"in-progress", WDS_ERROR_TIMEOUT},
                 {"tomorrow", WDS_ERROR_TIMEOUT},
                 {"forbidden", WDS_ERROR_HTTP}};
    seed(*state, JSON([{"Id": "tomorrow", "Http": 503, "Headers": {"Retry-After": 86400}},
                       {"Id": "forbidden", "Steps": [{"Http": 403}, "Handled"]}]));
    wds_client *client = client_of(*state, WDS_API_V3, false);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wds_status *status;
        wds_wait_options options = {WDS_WAIT_OPTIONS_VERSION, .timeout_sec = i ? 60 : 0.2};
        assert_int_equal(
            wds_task_wait(&status, client, &(wds_download_task){cases[i].id}, &options, NULL),
            cases[i].kind);
        assert_null(status);
    }
    assert_int_equal(wdsmock_polls(*state, NULL, "tomorrow"), 1);
    wds_client_free(client);
}

static void a_job_starts_in_every_generation_and_format(void **state) {
    const char *const urls[] = {"https://wdsmock.test/deleted", "https://example.com/?a=1&b=<2>"};
    char first_id[64] = "";
    for (int variant = 0; variant < 6; variant++) {
        wds_client *client = client_of(*state, variant / 2 + 1, variant % 2);
        wds_task_list *tasks;
        assert_int_equal(wds_job_start(&tasks, client, "job 1/é", urls, 2, NULL), WDS_OK);
        assert_int_equal(tasks->count, 2);
        assert_int_equal(wds_download_task_validate(tasks->items[1], NULL), WDS_OK);
        assert_string_equal(tasks->items[1]->url, urls[1]);
        if (variant == 0)
            snprintf(first_id, sizeof first_id, "%s", tasks->items[1]->id);
        assert_string_equal(tasks->items[1]->id, first_id);
        assert_string_equal(poll_state(client, tasks->items[0]->id), "Deleted");
        assert_string_equal(poll_state(client, first_id), "Created");
        assert_string_equal(poll_state(client, first_id), "InProgress");
        assert_int_equal(wdsmock_reset(*state, NULL, NULL), 0);
        wds_task_list_free(tasks);
        wds_client_free(client);
    }
}

static void an_hour_passes_by_the_clock(void **state) {
    seed(*state, JSON({"Id": "t", "Steps": [{"State": "InProgress", "Seconds": 3600}, "Handled"]}));
    wds_client *client = client_of(*state, WDS_API_V3, false);
    assert_int_equal(wdsmock_freeze(*state, NULL, true, NULL), 0);
    assert_string_equal(poll_state(client, "t"), "InProgress");
    assert_int_equal(wdsmock_advance(*state, NULL, 3599.999, NULL), 0);
    assert_int_equal(wdsmock_advance(*state, "another", 7200, NULL), 0);
    assert_string_equal(poll_state(client, "t"), "InProgress");
    assert_int_equal(wdsmock_advance(*state, NULL, 0.001, NULL), 0);
    assert_string_equal(poll_state(client, "t"), "Handled");
    wds_client_free(client);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MOCK_TEST(wait_reaches_the_end_and_shows_each_change),
        MOCK_TEST(wait_gives_up_when_it_must),
        MOCK_TEST(a_job_starts_in_every_generation_and_format),
        MOCK_TEST(an_hour_passes_by_the_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
