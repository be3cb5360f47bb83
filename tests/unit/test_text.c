/* The parsers and writers under contract/text. */
#include "tests/support/testing.h"

#include "contract/text/dates.h"
#include "util/text/numbers.h"
#include "util/text/url.h"

#include <math.h>

static void server_config_gives_a_uri(void **state) {
    static const char *const cases[][2] = {
        {"wds://host:2807", "http://host:2807"},
        {"WDS://host", "http://host:80"},
        {"wds://host:2807/t/a/", "http://host:2807/t/a"},
        {"wds://host?https=true", "https://host:443"},
        {"wds://host:1/base?HTTPS=True", "https://host:1/base"},
        {"wds://host?https=1", "http://host:80"},
        {"wds://host?https=false", "http://host:80"},
        {"wds://[::1]:2807", "http://[::1]:2807"},
        {"wds://u:p@host:65535", "http://host:65535"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wds_server_config *config;
        assert_int_equal(wds_server_config_parse(&config, cases[i][0], NULL), WDS_OK);
        assert_string_equal(config->uri, cases[i][1]);
        wds_server_config_free(config);
    }
}

static void server_config_decodes_credentials(void **state) {
    wds_server_config *config;
    assert_int_equal(wds_server_config_parse(&config, "wds://ann:p%40ss:w@host", NULL), WDS_OK);
    assert_string_equal(config->user, "ann");
    assert_string_equal(config->password, "p@ss:w");
    wds_server_config_free(config);
}

static void server_config_names_its_fault(void **state) {
    static const char *const cases[][2] = {
        {"http://host", "wds"},
        {"wds://", "host"},
        {"wds://:80", "host"},
        {"wds://host:65536", "port"},
        {"wds://host:x", "port"},
        {"wds://host:-1", "port"},
        {"wds://host?https=true&https=false", "https"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wds_server_config *config;
        wds_error error;
        assert_int_equal(wds_server_config_parse(&config, cases[i][0], &error), WDS_ERROR_ARGUMENT);
        assert_null(config);
        assert_contains(error.message, cases[i][1]);
    }
}

static void header_text_follows_the_contract(void **state) {
    static const char *const cases[][2] = {
        {"Name: a; Values: b, c;", "a=[b][c]"},
        {"values:b ;NAME : a", "a=[b]"},
        {"Name: x; junk; Name: a; Values: b,,c, ,d", "a=[b][c][][d]"},
        {"Name: a; Values:", "a="},
        {"Name: a; Values: http://h:1/", "a=[http://h:1/]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wds_http_header *header;
        char text[100];
        assert_int_equal(wds_http_header_parse(&header, cases[i][0], NULL), WDS_OK);
        int used = snprintf(text, sizeof text, "%s=", header->name);
        for (size_t v = 0; v < header->values.count; v++)
            used += snprintf(text + used, sizeof text - used, "[%s]", header->values.items[v]);
        assert_string_equal(text, cases[i][1]);
        assert_non_null(header->values.items);
        wds_http_header_free(header);
    }
    static const char *const bad[] = {"Name: a; Value: b", "Name: a", "Values: b", ""};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        wds_http_header *header;
        assert_int_equal(wds_http_header_parse(&header, bad[i], NULL), WDS_ERROR_ARGUMENT);
    }
}

static void a_task_needs_server_id_and_url_or_an_error(void **state) {
    wds_server_config server = {"http://host"};
    wds_download_task good[] = {{"t", "u", &server}, {.error = "failed"}};
    wds_download_task bad[] = {{NULL, "u", &server}, {"t", NULL, &server}, {"t", "u", NULL}};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_int_equal(wds_download_task_validate(&good[i], NULL), WDS_OK);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(wds_download_task_validate(&bad[i], NULL), WDS_ERROR_ARGUMENT);
}

static void dates_keep_their_ticks(void **state) {
    static const char *const cases[][2] = {
        {"0001-01-01T00:00:00Z", "0001-01-01T00:00:00Z"},
        {"9999-12-31T23:59:59.9999999Z", "9999-12-31T23:59:59.9999999Z"},
        {"2025-05-13T18:21:40.1230000Z", "2025-05-13T18:21:40.123Z"},
        {"2019-10-23T09:11:12.969108", "2019-10-23T09:11:12.969108Z"},
        {"2024-03-01 01:30:00+02:00", "2024-02-29T23:30:00Z"},
        {"2025-05-13", "2025-05-13T00:00:00Z"},
        {"Tue, 01 Jan 2030 00:00:00 GMT", "2030-01-01T00:00:00Z"},
        {"/Date(1000)/", "1970-01-01T00:00:01Z"},
    };
    static const char *const bad[] = {
        "",           "2025-02-29T00:00:00Z", "2025-13-01",
        "01/02/2024", "NaN-NaN-NaN",          "0001-01-01T00:00:00+01:00"};
    wds_date date;
    char text[WDS_DATE_TEXT_SIZE];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(date_parse(&date, span_of(cases[i][0])));
        assert_string_equal(wds_date_format(text, date), cases[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(date_parse(&date, span_of(bad[i])));
}

static void any_date_reads_back_equal(void **state) {
    char text[WDS_DATE_TEXT_SIZE];
    srand48(1);
    for (int i = 0; i < 20000; i++) {
        wds_date date = ((wds_date)lrand48() << 31 | lrand48()) % (DATE_MAX + 1), back;
        assert_true(date_parse_wire(&back, span_of(wds_date_format(text, date))));
        assert_int_equal(back, date);
    }
}

static void doubles_are_written_shortest(void **state) {
    static const struct {
        double value;
        const char *text;
    } cases[] = {{0, "0"},          {0.1, "0.1"},    {0.1 + 0.2, "0.30000000000000004"},
                 {2, "2"},          {1e-7, "1E-07"}, {12345678.9, "12345678.9"},
                 {5e-324, "5E-324"}};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++, text.size = 0) {
        number_write_real(&text, cases[i].value);
        assert_string_equal(buffer_text(&text), cases[i].text);
    }
    srand48(2);
    for (int i = 0; i < 20000; i++, text.size = 0) {
        double value = i % 2 ? ldexp(drand48(), i % 200 - 100) : round(drand48() * 1e7) / 1000;
        number_write_real(&text, value);
        assert_true(strtod(buffer_text(&text), NULL) == value);
    }
    buffer_free(&text);
}

/* The examples of RFC 3986, 5.4. */
static void references_resolve(void **state) {
    static const char *const cases[][2] = {
        {"g:h", "g:h"},
        {"g", "http://a/b/c/g"},
        {"./g", "http://a/b/c/g"},
        {"/g", "http://a/g"},
        {"//g", "http://g"},
        {"?y", "http://a/b/c/d;p?y"},
        {"#s", "http://a/b/c/d;p?q#s"},
        {"", "http://a/b/c/d;p?q"},
        {".", "http://a/b/c/"},
        {"..", "http://a/b/"},
        {"../g", "http://a/b/g"},
        {"../../../g", "http://a/g"},
        {"/./g", "http://a/g"},
        {"g.", "http://a/b/c/g."},
        {"..g", "http://a/b/c/..g"},
        {"./g/.", "http://a/b/c/g/"},
        {"g;x=1/../y", "http://a/b/c/y"},
        {"g?y/../x", "http://a/b/c/g?y/../x"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(url_resolve(&arena, "http://a/b/c/d;p?q", cases[i][0]), cases[i][1]);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(server_config_gives_a_uri),
        cmocka_unit_test(server_config_decodes_credentials),
        cmocka_unit_test(server_config_names_its_fault),
        cmocka_unit_test(header_text_follows_the_contract),
        cmocka_unit_test(a_task_needs_server_id_and_url_or_an_error),
        cmocka_unit_test(dates_keep_their_ticks),
        cmocka_unit_test(any_date_reads_back_equal),
        cmocka_unit_test(doubles_are_written_shortest),
        cmocka_unit_test(references_resolve),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
