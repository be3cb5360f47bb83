/* Which HTTP codes wds_task_wait polls again after. */
#include "tests/support/testing.h"

/* Waits for a task that answers `code` to its first `polls` polls, and is then Handled. */
static wds_error wait_through(wdsmock *mock, int code, int polls) {
    char fixture[128];
    snprintf(fixture, sizeof fixture,
             JSON({"Id": "t", "Steps": [{"Http": %d, "Polls": %d}, "Handled"]}), code, polls);
    seed(mock, fixture);
    wds_client *client = client_of(mock, WDS_API_V3, false);
    wds_wait_options options = {.version = WDS_WAIT_OPTIONS_VERSION, .first_pause_sec = 0.001};
    wds_status *status;
    wds_error error;
    wds_task_wait(&status, client, &(wds_download_task){.id = "t"}, &options, &error);
    wds_status_free(status);
    wds_client_free(client);
    return error;
}

static void a_temporary_error_is_retried(void **state) {
    static const int codes[] = {408, 429, 500, 502, 503, 504};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        wds_error error = wait_through(*state, codes[i], 1);
        assert_string_equal(error.message, "");
        assert_int_equal(wdsmock_polls(*state, NULL, "t"), 2);
    }
}

/* One call follows 20 Locations by itself, so only the 21st 202 reaches the wait. */
static void a_202_that_outlasts_one_call_is_retried(void **state) {
    wds_error error = wait_through(*state, 202, 21);
    assert_string_equal(error.message, "");
    assert_int_equal(wdsmock_polls(*state, NULL, "t"), 22);
}

static void any_other_code_ends_the_wait(void **state) {
    static const int codes[] = {400, 404, 409, 501, 505};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        wds_error error = wait_through(*state, codes[i], 1);
        assert_int_equal(error.kind, WDS_ERROR_HTTP);
        assert_int_equal(error.http_code, codes[i]);
        assert_int_equal(wdsmock_polls(*state, NULL, "t"), 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MOCK_TEST(a_temporary_error_is_retried),
        MOCK_TEST(a_202_that_outlasts_one_call_is_retried),
        MOCK_TEST(any_other_code_ends_the_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
