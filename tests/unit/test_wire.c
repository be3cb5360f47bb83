/* The codecs: against XML that the vendor's serializer wrote, and by the cases in tests/cases. */
#include "tests/support/cases.h"

#include "contract/json/read.h"
#include "contract/message.h"
#include "util/json/emit.h"
#include "util/json/parse.h"
#include "util/xml/document.h"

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

static void print_line(void *out, bool is_warning, const char *line) { fprintf(out, "%s\n", line); }

static struct diagnostics printing(const struct test_case *test) {
    return (struct diagnostics){.listener = print_line, .context = test->out};
}

static void print_and_free(const struct test_case *test, struct buffer *text) {
    fputs(buffer_text(text), test->out);
    buffer_free(text);
}

static bool has_option(const struct test_case *test, const char *word) {
    return strstr(test->option, word);
}

/* Parses the input, and writes it again. With "placed", it starts at line 5, column 10. */
static void json(const struct test_case *test) {
    struct diagnostics diag = printing(test);
    struct buffer text = {0};
    if (has_option(test, "placed")) {
        diag.line = 5;
        diag.column = 10;
    }
    size_t flags = (has_option(test, "mend") ? MEND_SURROGATES : 0) |
                   (has_option(test, "wrapped") ? ALLOW_ONE_MORE_LEVEL : 0);
    json_t *tree = parse_json(test->input, flags, &diag);
    if (tree)
        emit_tree(&(struct emitter){&text, has_option(test, "camel"), has_option(test, "pretty")},
                  tree);
    json_decref(tree);
    print_and_free(test, &text);
}

static void escaped(const struct test_case *test) {
    struct buffer text = {0};
    if (has_option(test, "json"))
        emit_text(&(struct emitter){&text}, test->first);
    else
        xml_escape(&text, test->first, has_option(test, "attribute"));
    print_and_free(test, &text);
}

static void print_element(FILE *out, const struct xml_element *element) {
    fprintf(out, "%s:%zu%s%s%s%s(%s", element->name, element->line,
            element->has_namespace ? "+namespace" : "", element->is_nil ? "+nil" : "",
            element->keeps_space ? "+space" : "", element->has_raw_cr ? "+cr" : "", element->text);
    for (const struct xml_element *child = element->first_child; child; child = child->next)
        print_element(out, child);
    fputc(')', out);
}

static void xml(const struct test_case *test) {
    struct diagnostics diag = printing(test);
    diag.line = has_option(test, "placed") ? 5 : 0;
    if (!xml_starts_here(test->input))
        fputs("not XML\n", test->out);
    const struct xml_element *root = xml_parse(&arena, test->input, &diag);
    if (root)
        print_element(test->out, root);
    assert_int_equal(diag.depth + diag.column, 0);
}

/* The option names the record, as XML does, and may add "list", a mode of reading ("strict" or
 * "fixture") and a format to write ("xml" or "camel"). */
static void message(const struct test_case *test) {
    static const struct record_type *const types[] = {
        &fields_of_status,       &fields_of_attempt,       &fields_of_header,
        &fields_of_cookie,       &fields_of_task,          &fields_of_job_config,
        &fields_of_crawl_params, &fields_of_scrape_params, &fields_of_scrape_result};
    const struct record_type *type = NULL;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (span_is(span_up_to_any(span_of(test->option), " "), types[i]->name))
            type = types[i];
    struct diagnostics diag = printing(test);
    struct reader reader = {&arena, &diag, has_option(test, "strict") ? READ_STRICT : READ_MESSAGE};
    if (has_option(test, "fixture"))
        reader.mode = READ_FIXTURE;
    enum wire_format format = has_option(test, "camel") ? WIRE_JSON_CAMEL : WIRE_JSON;
    if (has_option(test, "xml"))
        format = WIRE_XML;
    bool is_list = has_option(test, "list");
    void *value = arena_alloc(&arena, sizeof(wds_download_info));
    struct buffer text = {0};
    json_t *fixture = reader.mode == READ_FIXTURE ? parse_json(test->input, 0, &diag) : NULL;
    bool ok = fixture ? read_record(&reader, fixture, type, value)
                      : message_read(&reader, test->input, type, is_list, value);
    json_decref(fixture);
    assert_int_equal(ok, diag.count == 0);
    if (ok && is_list)
        message_write_list(&text, format, type, value);
    else if (ok)
        message_write_record(&text, format, type, value, ALL_FIELDS);
    print_and_free(test, &text);
}

/* The unknown fields of a status, as a client gets them. */
static void extras(const struct test_case *test) {
    struct diagnostics diag = printing(test);
    struct reader reader = {&arena, &diag, READ_MESSAGE};
    wds_status status = {0};
    json_t *tree = message_parse(&reader, test->input, &fields_of_status, false);
    assert_true(read_gather_extras(tree, &fields_of_status, READ_MESSAGE, (struct strings){0}));
    assert_true(read_record(&reader, tree, &fields_of_status, &status));
    json_decref(tree);
    fputs(status.extra ? status.extra : "none", test->out);
    if (status.result)
        fprintf(test->out, " %s", status.result->extra);
    for (size_t i = 0; i < status.intermed_results.count; i++)
        fprintf(test->out, " %s", status.intermed_results.items[i]->extra);
}

static const struct case_kind kinds[] = {CASE_KIND(json),    CASE_KIND(escaped), CASE_KIND(xml),
                                         CASE_KIND(message), CASE_KIND(extras),  {0}};

static void json_and_xml_syntax(void **state) { run_cases("syntax.txt", kinds); }
static void records_are_read_and_written(void **state) { run_cases("wire.txt", kinds); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_give_the_vendors_bytes),
        cmocka_unit_test(the_vendors_bytes_give_the_values),
        cmocka_unit_test(start_replies_go_both_ways),
        cmocka_unit_test(json_and_xml_syntax),
        cmocka_unit_test(records_are_read_and_written),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
