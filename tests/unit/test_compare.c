/* Whether what a client printed means the status that it was served. */
#include "tests/support/testing.h"

#include "contract/json/write.h"
#include "contract/message.h"
#include "server/grading/grading.h"

static const char served[] =
    JSON({
    "Url" : "u",
    "State" : "Handled",
    "Result" : {
        "Method" : "GET",
        "Url" : "u",
        "IsSuccess" : false,
        "HttpStatusCode" : 404,
        "RequestHeaders" : [ {"Name" : "A", "Values" : [ "1", "2" ]} ],
        "RequestDateUtc" : "2020-01-01T00:00:00Z",
        "WaitTimeSec" : 0.5
    },
    "IntermedResults" : []
});

static void each_difference_is_named_and_no_spelling_is(void **state) {
    const struct {
        const char *text, *replacement, *error;
    } cases[] = {
        {"\"Url\"", "\"Extra\":1,\"u_R_l_\"", ""},
        {"\"Url\"", "\"Urls\"", "$.Url: expected \"u\", got no such key"},
        {"\"Url\"", "\"Ur\"", "$.Url: expected \"u\", got no such key"},
        {"\"u\"", "\"U\"", "$.Url: expected \"u\", got \"U\""},
        {"\"u\"", "\"u\\u0000\"", "$.Url: expected"},
        {"\"TaskState\":\"Handled\",", "", ""},
        {"\"State\":\"Handled\",", "", ""},
        {"\"TaskState\":\"Handled\",\"State\":\"Handled\",", "", "$.State: expected \"Handled\""},
        {"\"TaskState\":\"Handled\"", "\"TaskState\":\"Deleted\"", "$.TaskState: expected"},
        {"\"State\":\"Handled\"", "\"State\":0", ""},
        {"\"State\":\"Handled\"", "\"State\":10", "$.State: expected"},
        {"\"IsSuccess\":false", "\"IsSuccess\":true", "$.Result.IsSuccess: expected false"},
        {"\"IsSuccess\":false", "\"IsSuccess\":0", "$.Result.IsSuccess: expected false"},
        {"404", "404.0", ""},
        {"404", "404.5", "$.Result.HttpStatusCode: expected 404"},
        {"\"CrawlDelaySec\":0", "\"CrawlDelaySec\":null", "$.Result.CrawlDelaySec: expected 0"},
        {"\"DownloadTimeSec\":0", "\"DownloadTimeSec\":\"0\"", "$.Result.DownloadTimeSec:"},
        {"0.5", "0.50001", "$.Result.WaitTimeSec: expected 0.5"},
        {"00:00:00Z", "01:00:00+01:00", ""},
        {"00:00:00Z", "00:00:00.0000001Z", "$.Result.RequestDateUtc: expected"},
        {"\"ReasonPhrase\":null,", "", ""},
        {"\"ReasonPhrase\":null", "\"ReasonPhrase\":\"\"", "expected null, got \"\""},
        {"\"1\",\"2\"", "\"1\",\"2\",\"3\"", "Values: expected 2 items, got 3"},
        {"\"1\",\"2\"", "\"1\"", "Values: expected 2 items, got 1"},
        {"\"1\",\"2\"", "\"1\",\"3\"", "$.Result.RequestHeaders[0].Values[1]: expected \"2\""},
        {"\"IntermedResults\":[]", "\"IntermedResults\":[{}]", "expected 0 items, got 1"},
        {"\"Method\":\"GET\"", "\"Method\":1", "$.Result.Method: expected \"GET\", got 1"},
        {"\"Result\":{", "\"Result\":[],\"x\":{", "$.Result: expected {"},
        {"\"2020-01-01T00:00:00Z\"", "\"soon\"", "$.Result.RequestDateUtc: expected"},
        {"\"State\":\"Handled\"", "\"State\":\"Done\"", "$.State: expected"},
        {"\"TaskState\":\"Handled\"", "\"TaskState\":null", ""},
        {"\"TaskState\":\"Handled\",\"State\":\"Handled\"", "\"TaskState\":null", "$.State:"},
        {"\"IntermedResults\":[]", "\"IntermedResults\":null", "expected [], got null"},
    };
    struct arena arena = {0};
    struct buffer written = {0};
    wds_status status = {0};
    struct reader reader = {&arena, &(struct diagnostics){0}, READ_MESSAGE};
    assert_true(message_read(&reader, span_of(served), &fields_of_status, false, &status));
    message_write_record(&written, WIRE_JSON, &fields_of_status, &status, ALL_FIELDS);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = buffer_text(&written);
        assert_contains(text, cases[i].text);
        const char *at = strstr(text, cases[i].text);
        json_t *got = json_loads(arena_format(&arena, "%.*s%s%s", (int)(at - text), text,
                                              cases[i].replacement, at + strlen(cases[i].text)),
                                 JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
        struct diagnostics diag = {0}, without_url = {0};
        compare_status(&status, got, true, &diag);
        compare_status(&status, got, false, &without_url);
        assert_contains(diag.first, cases[i].error);
        assert_int_equal(diag.count, *cases[i].error ? 1 : 0);
        assert_int_equal(without_url.count, strstr(cases[i].error, "$.Url") ? 0 : diag.count);
        json_decref(got);
    }
    buffer_free(&written);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_difference_is_named_and_no_spelling_is)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
