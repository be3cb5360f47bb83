/* A cmocka suite that embeds the server. Build it with:
 *   cc cmocka_suite.c $(pkg-config --cflags --libs wdsmock wdsclient cmocka)
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <wdsclient.h>
#include <wdsmock.h>

static int start(void **state) { return wdsmock_start((wdsmock **)state, NULL, NULL); }

/* In teardown, because a failed assertion jumps out of the test. */
static int stop(void **state) {
    wdsmock_stop(*state);
    return 0;
}

static void the_poller_survives_a_503(void **state) {
    wdsmock *mock = *state;
    const char *task = "{\"Id\": \"t1\", \"Steps\": [\"Created\", {\"Http\": 503}, \"Handled\"]}";
    assert_int_equal(wdsmock_seed(mock, NULL, task, NULL), 0);

    /* Your own client goes here. */
    wds_client *client;
    wds_status *status;
    assert_int_equal(wds_client_new(&client, wdsmock_url(mock), NULL, NULL), WDS_OK);
    assert_int_equal(wds_task_wait(&status, client, &(wds_download_task){.id = "t1"}, NULL, NULL),
                     WDS_OK);
    assert_int_equal(status->state, WDS_STATE_HANDLED);
    wds_status_free(status);
    wds_client_free(client);

    wdsmock_findings *findings;
    assert_int_equal(wdsmock_polls(mock, NULL, "t1"), 3);
    assert_int_equal(wdsmock_report(&findings, mock, NULL, NULL), 0);
    assert_int_equal(findings->count, 0);
    wdsmock_findings_free(findings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_poller_survives_a_503, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
