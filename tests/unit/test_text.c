/* Texts, numbers, URLs, dates and secrets. The cases are in tests/cases. */
#include "tests/support/cases.h"

#include "contract/records.h"
#include "contract/text/dates.h"
#include "contract/text/forms.h"
#include "util/json/emit.h"
#include "util/masking/masking.h"
#include "util/text/numbers.h"
#include "util/text/unicode.h"
#include "util/text/url.h"

#include <ctype.h>
#include <math.h>

static struct arena arena;
static struct buffer text;

static int free_memory(void **state) {
    arena_free(&arena);
    buffer_free(&text);
    return 0;
}

static void print_text(const struct test_case *test) {
    fputs(buffer_text(&text), test->out);
    text.size = 0;
}

/* Prints the word if it applies. */
static void print_if(const struct test_case *test, bool applies, const char *word) {
    if (applies)
        fprintf(test->out, "%s%s", ftell(test->out) ? " " : "", word);
}

/* Prints name=part, unless there is no such part. */
static void print_part(const struct test_case *test, const char *name, struct span part) {
    print_if(test, part.start, name);
    if (part.start)
        fprintf(test->out, "=%.*s", SPAN_ARGS(part));
}

static void compare(const struct test_case *test) {
    struct span first = span_of(test->first);
    print_if(test, span_is_exactly(first, test->second), "exactly");
    print_if(test, span_is(first, test->second), "is");
    print_if(test, span_starts_with(first, test->second), "starts");
    print_if(test, span_ends_with(first, test->second), "ends");
    print_if(test, span_contains(first, test->second), "contains");
    assert_int_equal(span_equals(first, span_of(test->second)), span_is(first, test->second));
    assert_int_equal(text_same_word(test->first, test->second), span_is(first, test->second));
}

static void edit_distance(const struct test_case *test) {
    size_t distance = text_edit_distance(test->first, test->second);
    assert_int_equal(text_edit_distance(test->second, test->first), distance);
    fprintf(test->out, "%zu", distance);
}

static void trim(const struct test_case *test) {
    fprintf(test->out, "<%.*s>", SPAN_ARGS(span_unquote(span_trim(span_skip_bom(test->input)))));
}

static void split(const struct test_case *test) {
    struct span rest = test->input, piece;
    fprintf(test->out, "%zu ", span_count_byte(rest, ','));
    while (span_split(&rest, ',', &piece))
        fprintf(test->out, "<%s>", span_copy_lower(&arena, piece));
}

static void host(const struct test_case *test) {
    struct span name = url_host_name(test->input);
    fprintf(test->out, "<%.*s>", SPAN_ARGS(name));
    print_if(test, url_host_is_loopback(name), "loopback");
    print_if(test, url_host_is_private(name), "private");
}

static void allowed_host(const struct test_case *test) {
    struct strings allowed = {(const char *[]){"other.example", test->second}, 2};
    if (!url_host_check_allowed(test->second, &(struct diagnostics){0}))
        fputs("invalid", test->out);
    else
        fputs(url_host_is_allowed(span_of(test->first), allowed) ? "yes" : "no", test->out);
}

static void near_host(const struct test_case *test) {
    size_t distance = url_host_distance(test->first, test->second);
    assert_int_equal(url_host_distance(test->second, test->first), distance);
    fprintf(test->out, distance == HOSTS_UNRELATED ? "unrelated" : "%zu", distance);
    print_if(test, url_host_is_subdomain(span_of(test->first), test->second), "subdomain");
}

static void whole(const struct test_case *test) {
    int64_t number;
    int port;
    if (number_parse_whole(&number, test->input))
        number_write_whole(&text, number);
    print_text(test);
    print_if(test, number_parse_port(&port, test->input) && port == number, "port");
}

static void real(const struct test_case *test) {
    double number;
    if (number_parse_real(&number, test->input))
        number_write_real(&text, number);
    print_text(test);
}

static void utf8(const struct test_case *test) {
    int32_t offender;
    for (const char *at = test->input.start; *at;) {
        int32_t code = unicode_next(&at);
        print_if(test, true, code == NOT_UTF8 ? "bad" : arena_format(&arena, "U+%04X", code));
    }
    print_if(test, unicode_text_fits_xml(test->input.start, test->input.length, &offender), "xml");
}

/* The second part is the size of the room. */
static void printable(const struct test_case *test) {
    char copy[100];
    size_t size = test->second ? strtoul(test->second, NULL, 10) : sizeof copy;
    unicode_copy_printable(copy, size, test->first);
    fputs(copy, test->out);
    unicode_add_printable(&text, test->first);
    assert_memory_equal(buffer_text(&text), copy, strlen(copy));
    assert_int_equal(unicode_is_printable(test->first), !strcmp(buffer_text(&text), test->first));
    text.size = 0;
}

static void url_parts(const struct test_case *test) {
    struct url url = url_split(test->first);
    print_part(test, "scheme", url.scheme);
    print_part(test, "user", url.userinfo);
    print_part(test, "host", url.host);
    print_part(test, "port", url.host.start ? url_port(&url) : url.port);
    print_part(test, "path", url.path);
    print_part(test, "query", url.query);
    print_part(test, "fragment", url.fragment);
}

static void resolve(const struct test_case *test) {
    fputs(url_resolve(&arena, test->first, test->second), test->out);
}

/* The option has the unsafe bytes. With none, all but the unreserved are. */
static void url_escape(const struct test_case *test) {
    if (*test->option)
        url_escape_unsafe(&text, test->input, test->option);
    else
        url_encode(&text, test->input);
    print_text(test);
}

static void url_unescape(const struct test_case *test) {
    char decoded[100];
    size_t length = test->second ? strtoul(test->second, NULL, 10) : SIZE_MAX;
    fputs(url_decode(decoded, span_first(test->input, length)) ? decoded : "refused", test->out);
}

static void date(const struct test_case *test) {
    bool (*parse)(wds_date *, struct span) = date_parse;
    if (*test->option)
        parse = strcmp(test->option, "wire") == 0 ? date_parse_wire : date_parse_cookie;
    char written[WDS_DATE_TEXT_SIZE];
    wds_date value;
    fputs(parse(&value, test->input) ? wds_date_format(written, value) : "refused", test->out);
}

static wds_date date_of(const char *written) {
    wds_date value;
    assert_true(date_parse(&value, span_of(written)));
    return value;
}

static void ticks(const struct test_case *test) {
    char written[WDS_DATE_TEXT_SIZE];
    fputs(wds_date_format(written, strtoll(test->first, NULL, 10)), test->out);
}

static void http_date(const struct test_case *test) {
    fputs(date_format_http(&arena, date_of(test->first)), test->out);
}

static void add_seconds(const struct test_case *test) {
    char written[WDS_DATE_TEXT_SIZE];
    wds_date sum = date_add_seconds(date_of(test->first), strtod(test->second, NULL));
    fputs(wds_date_format(written, sum), test->out);
}

static void retry_after(const struct test_case *test) {
    fprintf(test->out, "%g", date_retry_after_seconds(test->first, date_of(test->option)));
}

/* The option "plain" allows http and https, as wds_client_new does. */
static void server_config(const struct test_case *test) {
    wds_server_config *config, plain;
    wds_error error;
    struct diagnostics diag = {0};
    wds_error_kind kind = wds_server_config_parse(&config, test->first, &error);
    assert_int_equal(kind, config ? WDS_OK : WDS_ERROR_ARGUMENT);
    const wds_server_config *shown = config;
    if (*test->option)
        shown = text_read_server(&plain, &arena, test->first, true, &diag) ? &plain : NULL;
    fputs(shown ? shown->uri : *test->option ? diag.first : error.message, test->out);
    print_part(test, "user", span_of(shown ? shown->user : NULL));
    print_part(test, "password", span_of(shown ? shown->password : NULL));
    wds_server_config_free(config);
}

static void header(const struct test_case *test) {
    wds_http_header *parsed;
    wds_error error;
    wds_error_kind kind = wds_http_header_parse(&parsed, test->first, &error);
    assert_int_equal(kind, parsed ? WDS_OK : WDS_ERROR_ARGUMENT);
    assert_true(!parsed || parsed->values.items);
    fprintf(test->out, parsed ? "%s:" : "%s", parsed ? parsed->name : error.message);
    for (size_t i = 0; parsed && i < parsed->values.count; i++)
        fprintf(test->out, "<%s>", parsed->values.items[i]);
    wds_http_header_free(parsed);
}

static void reason(const struct test_case *test) {
    int32_t code = (int32_t)strtol(test->first, NULL, 10);
    fputs(record_reason_phrase(code), test->out);
    print_if(test, is_success_code(code), "(success)");
}

/* The names, with spaces between them, that are not those of secrets. The option is the length of
 * their values. */
static void public_names(const struct test_case *test) {
    struct span rest = test->input, name;
    while (span_split(&rest, ' ', &name))
        print_if(test, !secret_names_include(name, strtoul(test->option, NULL, 10)),
                 span_copy(&arena, name));
}

static const char *masked(const struct test_case *test, const char *value) {
    if (strcmp(test->option, "header") == 0)
        return masking_copy_header(&arena, test->first, value);
    if (strcmp(test->option, "error") == 0)
        return masking_copy(&arena, value, masking_add_error);
    return masking_copy(&arena, value, *test->option ? masking_add_text : masking_add_document);
}

/* Prints "same" if nothing changes. A second masking must never change more. */
static void mask(const struct test_case *test) {
    const char *value = test->second ? test->second : test->first;
    const char *once = masked(test, value);
    assert_string_equal(masked(test, once), once);
    fputs(strcmp(once, value) == 0 ? "same" : once, test->out);
}

static const struct case_kind kinds[] = {CASE_KIND(compare),       CASE_KIND(edit_distance),
                                         CASE_KIND(trim),          CASE_KIND(split),
                                         CASE_KIND(host),          CASE_KIND(allowed_host),
                                         CASE_KIND(near_host),     CASE_KIND(whole),
                                         CASE_KIND(real),          CASE_KIND(utf8),
                                         CASE_KIND(printable),     CASE_KIND(url_parts),
                                         CASE_KIND(resolve),       CASE_KIND(url_escape),
                                         CASE_KIND(url_unescape),  CASE_KIND(date),
                                         CASE_KIND(ticks),         CASE_KIND(http_date),
                                         CASE_KIND(add_seconds),   CASE_KIND(retry_after),
                                         CASE_KIND(server_config), CASE_KIND(header),
                                         CASE_KIND(reason),        CASE_KIND(public_names),
                                         CASE_KIND(mask),          {0}};

static void texts_and_urls(void **state) { run_cases("text.txt", kinds); }
static void dates_and_text_forms(void **state) { run_cases("contract_text.txt", kinds); }
static void secrets_are_masked(void **state) { run_cases("masking.txt", kinds); }

static void bytes_are_classed_as_in_the_c_locale(void **state) {
    for (int byte = 1; byte < 256; byte++) {
        char c = (char)byte;
        assert_int_equal((unsigned char)ascii_lower(c), tolower(byte));
        assert_int_equal(ascii_is_upper(c), !!isupper(byte));
        assert_int_equal(ascii_is_digit(c), !!isdigit(byte));
        assert_int_equal(ascii_is_letter(c), !!isalpha(byte));
        assert_int_equal(ascii_is_space(c), !!strchr(" \t\r\n", c));
        assert_int_equal(ascii_hex_value(c),
                         isxdigit(byte) ? strtol((char[]){c, 0}, NULL, 16) : -1);
    }
}

static void a_task_needs_server_id_and_url_or_an_error(void **state) {
    wds_server_config server = {"http://host"};
    wds_download_task good[] = {{"t", "u", &server}, {.error = "failed"}};
    wds_download_task bad[] = {{NULL, "u", &server}, {"t", NULL, &server},
                               {"t", "u", NULL},     {"", "u", &server},
                               {"t", "", &server},   {"t", "u", &(wds_server_config){0}}};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_int_equal(wds_download_task_validate(&good[i], NULL), WDS_OK);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(wds_download_task_validate(&bad[i], NULL), WDS_ERROR_ARGUMENT);
    assert_int_equal(wds_download_task_validate(NULL, NULL), WDS_ERROR_ARGUMENT);
}

static void any_date_reads_back_equal(void **state) {
    char written[WDS_DATE_TEXT_SIZE];
    srand48(1);
    for (int i = 0; i < 20000; i++) {
        wds_date date = ((wds_date)lrand48() << 31 | lrand48()) % (DATE_MAX + 1), back;
        assert_true(date_parse_wire(&back, span_of(wds_date_format(written, date))));
        assert_int_equal(back, date);
    }
}

static void any_double_reads_back_equal(void **state) {
    srand48(2);
    for (int i = 0; i < 20000; i++, text.size = 0) {
        double value = i % 2 ? ldexp(drand48(), i % 200 - 100) : round(drand48() * 1e7) / 1000;
        number_write_real(&text, value);
        assert_true(strtod(buffer_text(&text), NULL) == value);
    }
}

static void json_is_not_written_without_memory(void **state) {
    struct buffer out = {.failed = true};
    emit_text(emit_key(&(struct emitter){.out = &out, .camel = true}, "Key"), "text");
    assert_int_equal(out.size, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(texts_and_urls),
        cmocka_unit_test(dates_and_text_forms),
        cmocka_unit_test(secrets_are_masked),
        cmocka_unit_test(bytes_are_classed_as_in_the_c_locale),
        cmocka_unit_test(a_task_needs_server_id_and_url_or_an_error),
        cmocka_unit_test(any_date_reads_back_equal),
        cmocka_unit_test(any_double_reads_back_equal),
        cmocka_unit_test(json_is_not_written_without_memory),
    };
    return cmocka_run_group_tests(tests, NULL, free_memory);
}
