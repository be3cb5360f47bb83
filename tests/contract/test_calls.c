/* The options and arguments of libwdsmock's calls, at the edge of each rule. */
#include "tests/support/testing.h"

#include <math.h>

#define OPTIONS(...)                                                                               \
    { WDSMOCK_OPTIONS_VERSION, __VA_ARGS__ }

static void a_bad_option_is_named(void **state) {
    const char *const hosts[] = {"a.test", "b.test/"};
    const struct {
        wdsmock_options options;
        const char *cause;
    } cases[] = {
        {OPTIONS(.port = -1), "from 0 to 65535"},
        {OPTIONS(.port = 65536), "from 0 to 65535"},
        {OPTIONS(.tls_cert = "LICENSE"), "both"},
        {OPTIONS(.tls_key = "LICENSE"), "both"},
        {OPTIONS(.tls_cert = "/dev/null", .tls_key = "LICENSE"), "/dev/null: it is empty"},
        {OPTIONS(.tls_cert = "LICENSE", .tls_key = "no/key"), "no/key: No such file"},
        {OPTIONS(.auth = "user"), "USER:PASSWORD"},
        {OPTIONS(.admin_token = ""), "must not be empty"},
        {OPTIONS(.tenant_ttl_sec = -0.001), "must not be negative"},
        {OPTIONS(.tenant_ttl_sec = NAN), "must not be negative"},
        {OPTIONS(.allowed_hosts = hosts, .allowed_host_count = 2), "b.test/"},
        {{WDSMOCK_OPTIONS_VERSION + 1}, "WDSMOCK_OPTIONS_INIT"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wdsmock *mock;
        wdsmock_error error;
        assert_int_equal(wdsmock_start(&mock, &cases[i].options, &error), -1);
        assert_contains(error.message, cases[i].cause);
    }
}

static void a_bad_argument_fails_and_the_next_call_clears_the_error(void **state) {
    wdsmock_error error;
    assert_int_equal(wdsmock_advance(*state, NULL, -0.001, &error), -1);
    assert_int_equal(wdsmock_advance(*state, NULL, NAN, &error), -1);
    assert_int_equal(wdsmock_freeze(*state, "", true, &error), -1);
    assert_contains(error.message, "tenant's name");
    assert_int_equal(wdsmock_advance(*state, NULL, 0, &error), 0);
    assert_string_equal(error.message, "");
    assert_int_equal(wdsmock_polls(*state, NULL, NULL), -1);
    assert_int_equal(wdsmock_polls(*state, NULL, "created"), 0);
}

static void a_request_has_its_tenants_time_and_its_routes_step(void **state) {
    wdsmock_request_list *requests;
    assert_int_equal(wdsmock_seed_base(
        *state, JSON({"Route": "ready", "Steps": ["Pass", {"Http": 503}]}), NULL), 0);
    assert_int_equal(wdsmock_freeze(*state, "a", true, NULL), 0);
    http_code_of(*state, "GET", "/t/a/ready", "");
    assert_int_equal(wdsmock_advance(*state, "a", 2.5, NULL), 0);
    http_code_of(*state, "GET", "/t/a/ready", "");
    assert_int_equal(wdsmock_freeze(*state, "a", false, NULL), 0);
    http_code_of(*state, "GET", "/t/a/ready", "");
    assert_int_equal(wdsmock_requests(&requests, *state, "a", NULL), 0);
    const wdsmock_request **sent = requests->items;
    assert_true(fabs(sent[1]->time - sent[0]->time - 2.5) < 1e-6);
    assert_true(sent[2]->time > sent[1]->time);
    assert_true(sent[1]->route_step == 1 && sent[1]->step == -1 && sent[1]->code == 503);
    assert_true(sent[1]->connection != sent[0]->connection);
    wdsmock_request_list_free(requests);
}

static void keep_request_line(void *kept, wdsmock_log_level level, const char *line) {
    if (level == WDSMOCK_LOG_REQUEST)
        snprintf(kept, 1024, "%s", line);
}

static void secrets_are_masked_in_all_that_a_call_gives(void **state) {
    for (int keeps = 0; keeps < 2; keeps++) {
        char logged[1024] = "";
        wdsmock *mock;
        wds_client *client;
        wdsmock_findings *findings;
        wdsmock_request_list *requests;
        wdsmock_options options = OPTIONS(.keep_secrets = keeps, .verbose = true,
                                          .log = keep_request_line, .log_context = logged);
        assert_int_equal(wdsmock_start(&mock, &options, NULL), 0);
        char address[64];
        snprintf(address, sizeof address, "wds://a:b@127.0.0.1:%d", wdsmock_port(mock));
        assert_int_equal(wds_client_new(&client, address, NULL, NULL), WDS_OK);
        assert_int_equal(wds_server_ready(client, NULL), WDS_OK);
        wds_client_free(client);
        http_code_of(mock, "GET", "/api/v1/tasks/a;token=hush/info", "");
        assert_int_equal(wdsmock_report(&findings, mock, NULL, NULL), 0);
        assert_int_equal(wdsmock_requests(&requests, mock, NULL, NULL), 0);
        wdsmock_stop(mock);

        assert_string_equal(wdsmock_request_header(requests->items[0], "Authorization"),
                            keeps ? "Basic YTpi" : "Basic redacted");
        const char *shown[] = {logged, findings->items[0]->task, findings->items[0]->message,
                               requests->items[1]->path, requests->items[1]->task};
        for (size_t i = 0; i < COUNT_OF(shown); i++)
            assert_contains(shown[i], keeps ? "token=hush" : "token=redacted");
        wdsmock_findings_free(findings);
        wdsmock_request_list_free(requests);
    }
}

static void a_reset_erases_findings_unless_they_are_kept(void **state) {
    wdsmock_findings *findings;
    http_code_of(*state, "GET", "/t/a/nope", "");
    http_code_of(*state, "GET", "/t/b/nope", "");
    assert_int_equal(wdsmock_reset(*state, "a", NULL), 0);
    assert_int_equal(wdsmock_report_all(&findings, *state, NULL), 0);
    assert_int_equal(findings->count, 1);
    assert_string_equal(findings->items[0]->tenant, "b");
    assert_null(findings->items[0]->task);
    wdsmock_findings_free(findings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_option_is_named),
        MOCK_TEST(a_bad_argument_fails_and_the_next_call_clears_the_error),
        MOCK_TEST(a_request_has_its_tenants_time_and_its_routes_step),
        cmocka_unit_test(secrets_are_masked_in_all_that_a_call_gives),
        MOCK_TEST(a_reset_erases_findings_unless_they_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
