/* What a client sent and the warnings about it, through libwdsmock. */
#include "tests/support/testing.h"

#include <time.h>

static const char config[] =
    JSON({"StartUrls": ["http://a.test/"], "Proxy": {"Proxies": [{"Password": "hush"}]}});

static wdsmock_request_list *requests_of(wdsmock *mock, const char *tenant) {
    wdsmock_request_list *requests;
    assert_int_equal(wdsmock_requests(&requests, mock, tenant, NULL), 0);
    return requests;
}

static void a_test_sees_the_user_agent_and_the_job_config(void **state) {
    const char *url = "https://a.test/";
    wds_client *client = client_of(*state, WDS_API_V3, false);
    wds_task_list *tasks;
    assert_int_equal(wds_job_start(&tasks, client, "nightly", &url, 1, NULL), WDS_OK);
    poll_state(client, tasks->items[0]->id);

    wdsmock_request_list *requests = requests_of(*state, NULL);
    assert_int_equal(requests->count, 2);
    const wdsmock_request *start = requests->items[0], *poll = requests->items[1];
    assert_string_equal(start->method, "POST");
    assert_string_equal(start->path, "/api/v3/jobs/nightly/start");
    assert_contains(wdsmock_request_header(start, "user-agent"), "wdsclient");
    assert_null(wdsmock_request_header(start, "Cookie"));
    assert_contains(start->body, "\"StartUrls\":[\"https://a.test/\"]");
    assert_int_equal(start->body_bytes, strlen(start->body));
    assert_int_equal(start->step, -1);

    assert_true(poll->number > start->number && poll->connection == start->connection);
    assert_between(poll->time, time(NULL) - 3600, time(NULL) + 1);
    assert_true(!poll->body && !poll->query);
    assert_string_equal(poll->task, tasks->items[0]->id);
    assert_string_equal(poll->reply, "200 Created");
    assert_true(poll->code == 200 && poll->step == 0 && poll->route_step == -1);
    wdsmock_request_list_free(requests);
    wds_task_list_free(tasks);
    wds_client_free(client);
}

static void secrets_appear_only_if_asked_for(void **state) {
    for (int keeps = 0; keeps < 2; keeps++) {
        wdsmock *mock;
        assert_int_equal(
            wdsmock_start(&mock, &(wdsmock_options){WDSMOCK_OPTIONS_VERSION, .keep_secrets = keeps},
                          NULL),
            0);
        http_code_of(mock, "POST", "/api/v1/jobs/start?token=hush", config);
        wdsmock_request_list *requests = requests_of(mock, NULL);
        wdsmock_stop(mock); /* the list outlives it */
        assert_string_equal(requests->items[0]->query, keeps ? "token=hush" : "token=redacted");
        assert_int_equal(strstr(requests->items[0]->body, "hush") != NULL, keeps);
        wdsmock_request_list_free(requests);
    }
}

static void each_tenant_has_its_own(void **state) {
    wdsmock_request_list *requests;
    wdsmock_error error;
    http_code_of(*state, "GET", "/t/a/ready", "");
    for (const char *tenant = "aab"; *tenant; tenant++) {
        requests = requests_of(*state, (char[]){*tenant, '\0'});
        assert_int_equal(requests->count, *tenant == 'a');
        assert_int_equal(requests->dropped, 0);
        wdsmock_request_list_free(requests);
    }
    assert_int_equal(wdsmock_requests(&requests, *state, "\n", &error), -1);
    assert_null(requests);
    assert_contains(error.message, "tenant");
    wdsmock_request_list_free(NULL);
}

static void assert_only(wdsmock_findings *findings, const char *rule) {
    assert_int_equal(findings->count, rule != NULL);
    if (rule) {
        assert_string_equal(findings->items[0]->rule, rule);
        assert_string_equal(findings->items[0]->tenant, "a");
    }
    wdsmock_findings_free(findings);
}

static void warnings_are_apart_from_findings(void **state) {
    wdsmock_findings *findings;
    http_code_of(*state, "POST", "/t/a/api/v1/jobs/start", config);
    http_code_of(*state, "GET", "/t/a/api/v1/tasks/nope/info", "");
    assert_int_equal(wdsmock_report(&findings, *state, "a", NULL), 0);
    assert_only(findings, "unknown-task");
    assert_int_equal(wdsmock_report_all(&findings, *state, NULL), 0);
    assert_only(findings, "unknown-task");
    assert_int_equal(wdsmock_warnings(&findings, *state, "a", NULL), 0);
    assert_only(findings, "never-polled");
    assert_int_equal(wdsmock_warnings_all(&findings, *state, NULL), 0);
    assert_only(findings, "never-polled");
    assert_int_equal(wdsmock_warnings(&findings, *state, NULL, NULL), 0);
    assert_only(findings, NULL);
}

static void the_keys_can_be_pascal_case(void **state) {
    wdsmock *mock;
    assert_int_equal(wdsmock_start(&mock,
                                   &(wdsmock_options){WDSMOCK_OPTIONS_VERSION, .pascal_case = true},
                                   NULL),
                     0);
    seed(mock, JSON({"Id": "t", "State": 0, "Extra": {"Rank": 3}}));
    wds_client *client = client_of(mock, WDS_API_V3, false);
    wds_status *status = status_of(client, "t");
    assert_string_equal(status->extra, "{\"Rank\":3}");
    wds_status_free(status);
    wds_client_free(client);
    wdsmock_stop(mock);
}

static void the_client_gives_unknown_fields_as_json(void **state) {
    seed(*state, JSON({"Id": "t", "State": 0, "Extra": {"Rank": 3}, "Attempts": [200, {"Extra": {"A": "b"}}]}));
    for (int xml = 0; xml < 2; xml++) {
        wds_client *client = client_of(*state, WDS_API_V3, xml);
        wds_status *status = status_of(client, "t");
        assert_string_equal(status->extra, xml ? "{\"Rank\":\"3\"}" : "{\"rank\":3}");
        assert_string_equal(status->result->extra, xml ? "{\"A\":\"b\"}" : "{\"a\":\"b\"}");
        assert_null(status->intermed_results.items[0]->extra);
        wds_status_free(status);
        wds_client_free(client);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MOCK_TEST(a_test_sees_the_user_agent_and_the_job_config),
        cmocka_unit_test(secrets_appear_only_if_asked_for),
        MOCK_TEST(each_tenant_has_its_own),
        MOCK_TEST(warnings_are_apart_from_findings),
        MOCK_TEST(the_client_gives_unknown_fields_as_json),
        cmocka_unit_test(the_keys_can_be_pascal_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
