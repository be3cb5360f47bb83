/* libwdsclient asks a real server for the built-in tasks. */
#include "tests/support/testing.h"

#include <ctype.h>

/* InProgress is in-progress. */
static void id_of_state(char *id, const char *name) {
    for (const char *at = name; *at; at++) {
        if (at > name && isupper(*at))
            *id++ = '-';
        *id++ = (char)tolower(*at);
    }
    *id = '\0';
}

/* Finds the states by asking, so that a new one without a fixture fails here. */
static void every_state_has_a_fixture_on_every_route(void **state) {
    int states = 0;
    for (int number = 0; number < 256; number++) {
        char id[100];
        if (!wds_state_name(number))
            continue;
        states++;
        id_of_state(id, wds_state_name(number));
        for (int variant = 0; variant < 6; variant++) {
            wds_api api = variant / 2 + 1;
            wds_client *client = client_of(*state, api, variant % 2);
            wds_status *status = status_of(client, id);
            assert_int_equal(status->state, number);
            assert_int_equal(status->url != NULL, api == WDS_API_V3);
            assert_int_equal(wds_server_ready(client, NULL), WDS_OK);
            wds_status_free(status);
            wds_client_free(client);
        }
    }
    assert_true(states >= 6);
}

static void histories_arrive_whole(void **state) {
    for (int xml = 0; xml < 2; xml++) {
        wds_client *client = client_of(*state, WDS_API_V3, xml);
        wds_status *chain = status_of(client, "redirect-chain"),
                   *none = status_of(client, "null-history"),
                   *empty = status_of(client, "empty-history"),
                   *text = status_of(client, "non-ascii"),
                   *bare = status_of(client, "handled-no-result"),
                   *missing = status_of(client, "handled-404");
        assert_int_equal(chain->intermed_results.count, 2);
        assert_string_equal(chain->result->url, "https://www.example.com/login?next=%2Faccount");
        assert_int_equal(chain->result->request_cookies.count, 2);
        assert_null(none->intermed_results.items);
        assert_non_null(empty->intermed_results.items);
        assert_int_equal(empty->intermed_results.count, 0);
        assert_string_equal(text->result->response_headers.items[0]->values.items[0],
                            "<Привет> & \"مرحبا\" 🕷");
        assert_null(bare->result);
        assert_false(missing->result->is_success);
        wds_status *all[] = {chain, none, empty, text, bare, missing};
        for (size_t i = 0; i < COUNT_OF(all); i++)
            wds_status_free(all[i]);
        wds_client_free(client);
    }
}

static void a_null_or_failed_task_sends_nothing(void **state) {
    wds_client *client = client_of(*state, WDS_API_V3, false);
    wds_status *status;
    wds_error error;
    assert_int_equal(wds_task_status(&status, client, NULL, &error), WDS_OK);
    assert_null(status);
    wds_download_task failed = {.id = "handled", .error = "the job did not start"};
    assert_int_equal(wds_task_status(&status, client, &failed, &error), WDS_ERROR_TASK);
    assert_null(status);
    assert_string_equal(error.message, failed.error);
    assert_int_equal(wdsmock_polls(*state, NULL, "handled"), 0);
    wds_client_free(client);
}

static void an_error_carries_code_body_and_trace_id(void **state) {
    wds_client *client = client_of(*state, WDS_API_V3, true);
    wds_status *status;
    wds_error error;
    assert_int_equal(wds_task_status(&status, client, &(wds_download_task){.id = "nope"}, &error),
                     WDS_ERROR_HTTP);
    assert_null(status);
    assert_int_equal(error.http_code, 404);
    assert_contains(error.body, "no task \"nope\"");
    assert_int_equal(strlen(error.trace_id), 16);
    wds_client_free(client);
}

static void a_broken_reply_has_its_own_kind(void **state) {
    static const struct {
        const char *id;
        wds_error_kind kind;
    } cases[] = {{"cut-body", WDS_ERROR_TRANSPORT}, {"connection-reset", WDS_ERROR_TRANSPORT},
                 {"hangs", WDS_ERROR_TIMEOUT},      {"paused", WDS_ERROR_REPLY},
                 {"carries", WDS_ERROR_TASK},       {"for-ever", WDS_ERROR_HTTP}};
    seed(*state, JSON([
        {"Id" : "hangs", "Drop" : "hang"}, {"Id" : "for-ever", "Http" : 202},
        {"Id" : "paused", "Http" : 200, "Body" : "{\"State\": \"Paused\"}"},
        {"Id" : "carries", "Http" : 200, "Body" : "{\"State\": 0, \"Error\": \"x\"}"}
    ]));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wds_client *client;
        wds_status *status;
        wds_client_options options = {WDS_CLIENT_OPTIONS_VERSION,
                                      .timeout_sec = cases[i].kind == WDS_ERROR_TIMEOUT ? 0.2 : 60};
        assert_int_equal(wds_client_new(&client, wdsmock_url(*state), &options, NULL), WDS_OK);
        assert_int_equal(wds_task_status(&status, client, &(wds_download_task){cases[i].id}, NULL),
                         cases[i].kind);
        assert_null(status);
        wds_client_free(client);
    }
}

static void any_id_can_be_asked_for(void **state) {
    static const char *const ids[] = {"a/b", "..", "q?x=1#&%41 +é", "x/info"};
    seed(*state,
         JSON([
        {"Id" : "a/b", "State" : 12}, {"Id" : "..", "State" : 12},
        {"Id" : "q?x=1#&%41 +é", "State" : 12}, {"Id" : "x/info", "State" : 12}
    ]));
    wds_client *client = client_of(*state, WDS_API_V1, true);
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        assert_string_equal(poll_state(client, ids[i]), "Deleted");
    wds_client_free(client);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MOCK_TEST(every_state_has_a_fixture_on_every_route),
        MOCK_TEST(histories_arrive_whole),
        MOCK_TEST(a_null_or_failed_task_sends_nothing),
        MOCK_TEST(an_error_carries_code_body_and_trace_id),
        MOCK_TEST(a_broken_reply_has_its_own_kind),
        MOCK_TEST(any_id_can_be_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
