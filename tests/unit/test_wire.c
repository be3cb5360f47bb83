/* The codecs, against XML that the vendor's serializer wrote. */
#include "tests/support/testing.h"

#include "contract/message.h"

static struct arena arena;

static int free_arena(void **state) {
    arena_free(&arena);
    return 0;
}

static const char *sample(const char *name, const char *extension) {
    char *text = read_text_file(arena_format(&arena, "tests/data/wire/%s%s", name, extension));
    const char *kept = arena_text(&arena, text);
    free(text);
    return kept;
}

static wds_status read_status(const char *text, enum read_mode mode, struct diagnostics *diag) {
    wds_status status = {0};
    message_read(&(struct reader){&arena, diag, mode}, span_of(text), &fields_of_status, false,
                 &status);
    return status;
}

static const char *rewrite(const char *text, enum wire_format format, field_set fields) {
    struct diagnostics diag = {0};
    struct buffer out = {0};
    wds_status status = read_status(text, READ_STRICT, &diag);
    assert_string_equal(diag.first, "");
    message_write_record(&out, format, &fields_of_status, &status, fields);
    const char *kept = arena_text(&arena, buffer_text(&out));
    buffer_free(&out);
    return kept;
}

static const char *const names[] = {"full", "state-Created", "state-Handled",
                                    "state-AllRequestGatesExhausted"};

static void values_give_the_vendors_bytes(void **state) {
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(rewrite(sample(names[i], ".values.json"), WIRE_XML, ALL_FIELDS),
                            sample(names[i], ".xml"));
    assert_string_equal(rewrite(sample("full", ".values.json"), WIRE_XML, ~STATUS_FIELD(url)),
                        sample("full-v1", ".xml"));
}

static void the_vendors_bytes_give_the_values(void **state) {
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(rewrite(sample(names[i], ".xml"), WIRE_JSON, ALL_FIELDS),
                            rewrite(sample(names[i], ".values.json"), WIRE_JSON, ALL_FIELDS));
    wds_status status = read_status(sample("full", ".xml"), READ_MESSAGE, &(struct diagnostics){0});
    assert_string_equal(status.result->url, "http://example.test/c?x=1&y=<2>");
    assert_int_equal(status.result->request_date_utc, 638827573001234567);
    assert_int_equal(status.result->request_cookies.items[0]->expires, WDS_NO_DATE);
    assert_true(status.intermed_results.items[0]->download_time_sec == 1e-7);
    assert_non_null(status.intermed_results.items[0]->request_headers.items);
    assert_null(status.intermed_results.items[1]->request_headers.items);
}

static void start_replies_go_both_ways(void **state) {
    const struct record_type *const types[] = {&fields_of_task, NULL};
    const char *const texts[] = {sample("start-reply-v1-v2", ".xml"),
                                 sample("start-reply-v3", ".xml")};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct list list = {0};
        struct buffer out = {0};
        struct reader reader = {&arena, &(struct diagnostics){0}, READ_STRICT};
        assert_true(message_read(&reader, span_of(texts[i]), types[i], true, &list));
        assert_int_equal(list.count, 2);
        message_write_list(&out, WIRE_XML, types[i], &list);
        assert_string_equal(buffer_text(&out), texts[i]);
        buffer_free(&out);
    }
}

static void awkward_text_is_escaped_for_dotnet(void **state) {
    assert_contains(rewrite(JSON({"State" : "Created", "Url" : "a\r\n]]>&"}), WIRE_XML, ALL_FIELDS),
                            "<Url>a&#xD;\n]]&gt;&amp;</Url>");
    assert_contains(rewrite(JSON({"State" : "Created", "Url" : " "}), WIRE_XML, ALL_FIELDS),
                            "<Url xml:space=\"preserve\"> </Url>");
}

#define STATUS(inside) "<DownloadTaskStatus>" inside "</DownloadTaskStatus>"

static void a_bad_reply_is_never_a_status(void **state) {
    static const char *const cases[][2] = {
        {"", "empty"},
        {"{}", "$.State: is required"},
        {STATUS("<TaskState>Handled</TaskState>"), "$.State: is required"},
        {STATUS("<State>Paused</State>"), "unknown state"},
        {JSON({"State" : "Handled", "TaskState" : "Created"}), "must not differ"},
         {JSON({"State" : 0, "Result" : {"Url" : "u"}}), "$.Result.Method: is required"},
          {"<!DOCTYPE a [<!ENTITY e \"x\">]>" STATUS("<State>Handled</State>"), "DOCTYPE"},
          {STATUS("<State>Handled</State><IntermedResults><item/></IntermedResults>"), "<item>"},
          {"<html></html>", "root element"},
        };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct diagnostics diag = {0};
        read_status(cases[i][0], READ_MESSAGE, &diag);
        assert_contains(diag.first, cases[i][1]);
    }
}

static void unknown_fields_are_ignored(void **state) {
    static const char *const texts[] = {JSON({"state" : "Deleted", "New" : [1]}),
                                              STATUS("<New><a/></New><State>Deleted</State>")};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct diagnostics diag = {0};
        assert_int_equal(read_status(texts[i], READ_MESSAGE, &diag).state, WDS_STATE_DELETED);
        assert_string_equal(diag.first, "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_give_the_vendors_bytes),
        cmocka_unit_test(the_vendors_bytes_give_the_values),
        cmocka_unit_test(start_replies_go_both_ways),
        cmocka_unit_test(awkward_text_is_escaped_for_dotnet),
        cmocka_unit_test(a_bad_reply_is_never_a_status),
        cmocka_unit_test(unknown_fields_are_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
