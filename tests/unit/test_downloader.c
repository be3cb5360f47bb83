/* The reference downloader of docs/reference/jobs.md, on the one host http://a. */
#include "tests/support/quoted_json.h"

#include "contract/records.h"
#include "server/fixtures/readers.h"
#include "server/stated_limits.h"
#include "server/web/downloader.h"

static struct arena arena;
static struct downloaded result;
static struct diagnostics diag;
static size_t cookies_left; /* in the job's jar */
static size_t steps;        /* a download starts from this count, and leaves its own */

/* `pages` has the members of a Page fixture under each path. */
static void *find_page(void *pages, const char *key) {
    json_t *page = strncmp(key, "http://a/", 9) == 0 ? json_object_get(pages, key + 8) : NULL;
    if (page)
        json_object_set_new(page, "Page", json_string(key));
    return page;
}

static bool has_host(void *pages, const char *host) { return strcmp(host, "a") == 0; }

static void *hides_nothing(void *pages, void *page) { return NULL; }

static bool read_page(struct fixture *out, void *page, struct arena *owner,
                      struct diagnostics *errors) {
    return page_reader_read(out, &(struct reader){owner, errors, READ_FIXTURE}, page);
}

static void describe(struct buffer *out, const wds_download_info *attempt) {
    const char *url = attempt->url;
    buffer_format(out, "%s %d", url + (strncmp(url, "http://a/", 9) == 0 ? 8 : 0),
                  attempt->http_status_code);
    buffer_add(out, attempt->via_proxy ? " by proxy" : "");
    if (attempt->wait_time_sec != 0)
        buffer_format(out, " after %g s", attempt->wait_time_sec);
    if (attempt->crawl_delay_sec)
        buffer_format(out, " delay %d", attempt->crawl_delay_sec);
    for (size_t i = 0; i < attempt->request_cookies.count; i++)
        buffer_format(out, " with %s", attempt->request_cookies.items[i]->name);
    buffer_add(out, ", ");
}

/* Each attempt at a download of http://a/, and then its state; or the error. */
static const char *download(const char *config_text, const char *pages_text) {
    static struct job_settings *settings; /* `result` points into them */
    json_t *config = from_quoted(&arena, config_text), *pages = from_quoted(&arena, pages_text);
    job_settings_free(settings);
    settings = job_settings_new(config);
    diag = (struct diagnostics){0};
    struct site site = {find_page, NULL, has_host, read_page, hides_nothing, pages};
    struct cookie_jar jar = {0};
    struct downloader downloader = {&site, settings, settings->uses_cookies ? &jar : NULL, &diag,
                                    .steps = steps};
    bool ok = downloader_get(&result, &downloader, "http://a/", &arena);
    struct buffer out = {0};
    for (size_t i = 0; ok && i < record_attempt_count(&result.status); i++)
        describe(&out, record_attempt_at(&result.status, i));
    buffer_add(&out, ok ? wds_state_name(result.status.state) : diag.first);
    steps = downloader.steps;
    cookies_left = cookie_jar_count(&jar);
    downloader_free(&downloader);
    cookie_jar_free(&jar);
    json_decref(config);
    json_decref(pages);
    return arena_take(&arena, &out);
}

struct row {
    const char *config, *pages, *history;
    const char *blocked; /* a part of what names the setting at fault, or NULL */
};

static void check_rows(const struct row *rows, size_t count) {
    for (const struct row *row = rows; row < rows + count; row++) {
        assert_string_equal(download(row->config, row->pages), row->history);
        assert_int_equal(result.blocked != NULL, row->blocked != NULL);
        if (row->blocked)
            assert_contains(result.blocked, row->blocked);
    }
}

#define DENIED "AccessDeniedForRobots"
#define EXHAUSTED "AllRequestGatesExhausted"

#define PAGE(path, responses) "'" path "': {'Responses': [" responses "]}"
#define HOME(responses) "{" PAGE("/", responses) "}"
#define TO(location) "{'HttpStatusCode': 302, 'ResponseHeaders': {'Location': '" location "'}}"
#define ROBOTS(text) "'/robots.txt': {'Content': '" text "'}"

#define BYPASS(text) "{'CrawlersProtectionBypass': {" text "}}"
#define PROXY(text) "'Proxy': {'UseProxy': true, " text "}"
#define RETRY(text) "'DownloadErrorHandling': {'Policy': 'Retry', 'RetryPolicyParams': {" text "}}"
#define HEADERS(text) "{'Headers': {'DefaultRequestHeaders': [" text "]}}"
#define COOKIES "{'Cookies': {'UseCookies': true}}"

static void only_six_codes_redirect(void **state) {
    for (int code = 299; code <= 309; code++) {
        bool redirects =
            code == 300 || code == 301 || code == 302 || code == 303 || code == 307 || code == 308;
        const char *pages = HOME("{'HttpStatusCode': %d, 'ResponseHeaders': {'Location': 'b'}}");
        assert_string_equal(
            download("{}", arena_format(&arena, pages, code)),
            arena_format(&arena, "/ %d, %sHandled", code, redirects ? "/b 404, " : ""));
    }
}

static void redirects_are_followed_up_to_the_limit(void **state) {
    static const struct row rows[] = {
        {"{}", HOME("302"), "/ 302, Handled"},
        {"{}", HOME(TO("mailto:a")), "/ 302, Handled"},
        {"{}", HOME(TO("//B#c")), "/ 302, http://b/ 200, Handled"},
        {"{}", HOME(TO("/") ", 204"), "/ 302, / 204, Handled"},
        {BYPASS("'MaxRedirectHops': 0"), HOME(TO("/")), "/ 302, Handled"},
        {BYPASS("'MaxRedirectHops': 2"), HOME(TO("/")), "/ 302, / 302, / 302, Handled"},
        /* Each page counts its own requests. */
        {"{}", "{" PAGE("/", TO("b") ", 201, 202") "," PAGE("/b", TO("/") ", 203") "}",
         "/ 302, /b 302, / 201, Handled"},
    };
    check_rows(rows, COUNT_OF(rows));
}

static void the_code_of_robots_txt_decides_what_it_allows(void **state) {
    static const struct {
        int code;
        const char *disallowed, *history;
    } cases[] = {
        {200, "/", DENIED},
        {299, "/", DENIED},
        {200, "", "/ 404, Handled"},
        {300, "/", "/ 404, Handled"},
        {400, "/", "/ 404, Handled"},
        {499, "/", "/ 404, Handled"},
        {500, "", DENIED},
        {599, "", DENIED},
        {0, "", DENIED},
    };
    const char *pages =
        "{'/robots.txt': {'Responses': [%d], 'Content': 'User-agent: *\\nDisallow: %s'}}";
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(
            download("{}", arena_format(&arena, pages, cases[i].code, cases[i].disallowed)),
            cases[i].history);
}

#define FIVE(item) item "," item "," item "," item "," item ","

static void robots_txt_is_obeyed_for_each_url_of_a_download(void **state) {
    static const struct row rows[] = {
        {"{}", "{" PAGE("/robots.txt", "200") "}", "/ 404, Handled"},
        {"{}", "{" PAGE("/robots.txt", FIVE(TO("")) "500") "}", DENIED},
        {"{}", "{" PAGE("/robots.txt", FIVE(TO("")) TO("") ", 500") "}", "/ 404, Handled"},
        {"{" RETRY("'RetriesLimit': 1") "}",
         "{" ROBOTS("User-agent: *\\nDisallow: /b?c") "," PAGE("/", TO("b?c")) "}",
         "/ 302, " DENIED},
        {"{}", "{" ROBOTS("User-agent: *\\nDisallow: /b") "," PAGE("/", TO("//b/b")) "}",
         "/ 302, http://b/b 200, Handled"},
        {HEADERS("{'Name': 'From', 'Values': ['bot']}"),
         "{" ROBOTS("User-agent: bot\\nDisallow: /") "}", "/ 404, Handled"},
        {HEADERS("{'Name': 'From', 'Values': []}, {'Name': 'user-agent', 'Values': ['Mozilla/5.0', "
                 "'Bot/1']}"),
         "{" ROBOTS("User-agent: bot\\nDisallow: /") "}", DENIED},
        {"{}", "{" ROBOTS("User-agent: *\\nCrawl-delay: 3") "}", "/ 404 delay 3, Handled"},
        {BYPASS("'CrawlDelays': [{'Host': 'a', 'Delay': 0}]"),
         "{" ROBOTS("User-agent: *\\nCrawl-delay: 3") "}", "/ 404, Handled"},
        {BYPASS("'CrawlDelays': [{'Host': 'b:8', 'Delay': 2}]"), HOME(TO("//b:8")),
         "/ 302, http://b:8/ 200 delay 2, Handled"},
    };
    check_rows(rows, COUNT_OF(rows));
}

static void the_gates_are_tried_in_order(void **state) {
    static const struct row rows[] = {
        {"{}", HOME("0, 200"), "/ 0, " EXHAUSTED},
        {"{'Proxy': {'Proxies': [{}]}}", HOME("403, 200"), "/ 403, Handled"},
        {"{" PROXY("'Proxies': [{}, {}]") "}", HOME("0, 401, 200"),
         "/ 0 by proxy, / 401 by proxy, " EXHAUSTED},
        {"{" PROXY("'Proxies': [{}, {}]") "}", HOME("500, 200"), "/ 500 by proxy, Handled"},
        {"{" PROXY("'Proxies': [{}], 'SendOvertRequestsOnProxiesFailure': true") "}", HOME("403"),
         "/ 403 by proxy, / 403, Handled"},
        /* A gate that has failed stays out after a redirect. */
        {"{" PROXY("'Proxies': [{}], 'SendOvertRequestsOnProxiesFailure': true") "}",
         HOME("0, " TO("b")), "/ 0 by proxy, / 302, /b 404, Handled"},
        {"{" PROXY("'Proxies': [{'AvailableHosts': ['c']}, {'AvailableHosts': ['c', ' A ']}]") "}",
         HOME("0, 200"), "/ 0 by proxy, " EXHAUSTED},
        {"{" PROXY("'Proxies': [{'AvailableHosts': ['a', 'b:8']}]") "}", HOME(TO("//b:8")),
         "/ 302 by proxy, http://b:8/ 200 by proxy, Handled"},
        {"{" PROXY("'Proxies': [{'AvailableHosts': ['a']}]") "}", HOME(TO("//a:8")),
         "/ 302 by proxy, http://a:8/ 404 by proxy, Handled"},
        {"{" PROXY("'Proxies': [{'AvailableHosts': ['a']}]") "}", HOME(TO("//b")),
         "/ 302 by proxy, " EXHAUSTED, "http://b/: UseProxy is on"},
        {"{" PROXY("'Proxies': [{'AvailableHosts': ['b']}], 'SendOvertRequestsOnProxiesFailure': "
                   "true") "}",
         HOME("200"), "/ 200, Handled"},
        {"{" PROXY("'Proxies': []") "," RETRY("'RetriesLimit': 2000000000") "}", HOME("200"),
         EXHAUSTED, "AvailableHosts"},
    };
    check_rows(rows, COUNT_OF(rows));
}

static void a_failed_download_starts_again(void **state) {
    static const struct row rows[] = {
        {"{" RETRY("'RetriesLimit': 2, 'RetryDelayMs': 500") "}", HOME("404"),
         "/ 404, / 404 after 0.5 s, / 404 after 0.5 s, Handled"},
        {"{" RETRY("'RetriesLimit': 9, 'RetryDelayMs': 1") "}", HOME("0, " TO("/") ", 200, 500"),
         "/ 0, / 302 after 0.001 s, / 200, Handled"},
        {"{" RETRY("'RetriesLimit': 1") "}", HOME("{'IsSuccess': false}, 201"),
         "/ 200, / 201, Handled"},
        {"{" RETRY("'RetriesLimit': 1") "}", HOME("{'HttpStatusCode': 0, 'IsSuccess': true}, 201"),
         "/ 0, / 201, Handled"},
        {"{" RETRY("'RetriesLimit': 1") "," PROXY("'Proxies': [{}]") "}", HOME("0"),
         "/ 0 by proxy, / 0 by proxy, " EXHAUSTED},
        {"{'DownloadErrorHandling': {'Policy': 'Skip', 'RetryPolicyParams': {'RetriesLimit': 1}}}",
         HOME("500"), "/ 500, Handled"},
    };
    check_rows(rows, COUNT_OF(rows));
}

static void a_history_ends_at_its_thousandth_attempt(void **state) {
    static const char *const cases[][3] = {
        {BYPASS("'MaxRedirectHops': 2000"), HOME(TO("/")), "Handled"},
        {"{" RETRY("'RetriesLimit': 2000") "}", HOME("500"), "Handled"},
        {"{" RETRY("'RetriesLimit': 2000") "," PROXY("'Proxies': [{}, {}, {}]") "}", HOME("0"),
         EXHAUSTED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        download(cases[i][0], cases[i][1]);
        assert_int_equal(record_attempt_count(&result.status), 1000);
        assert_string_equal(wds_state_name(result.status.state), cases[i][2]);
    }
}

#define LENGTH(text) HOME("{'Content': 'a', 'ResponseHeaders': {'Content-Length': '" text "'}}")

static void a_response_over_the_size_or_the_time_is_none(void **state) {
    static const struct row rows[] = {
        {BYPASS("'MaxResponseSizeKb': 1"), LENGTH("1024"), "/ 200, Handled"},
        {BYPASS("'MaxResponseSizeKb': 1"), LENGTH(" 1025"), "/ 0, " EXHAUSTED, "1025 bytes"},
        {BYPASS("'MaxResponseSizeKb': 1"), LENGTH("2000 bytes"), "/ 200, Handled"},
        {BYPASS("'MaxResponseSizeKb': 0"), LENGTH("0"), "/ 0, " EXHAUSTED, "has 1 bytes"},
        {BYPASS("'MaxResponseSizeKb': 2147483647"), LENGTH("4294967296"), "/ 200, Handled"},
        {BYPASS("'MaxResponseSizeKb': 0"), HOME("{'HttpStatusCode': 404, 'Content': 'a'}"),
         "/ 404, Handled"},
        {BYPASS("'RequestTimeoutSec': 2"), HOME("{'DownloadTimeSec': 2}"), "/ 200, Handled"},
        {"{" RETRY("'RetriesLimit': 1") "}",
         HOME("{'DownloadTimeSec': 31}, {'ResponseHeaders': {'Content-Length': '1024001'}}"),
         "/ 0, / 0, " EXHAUSTED, "RequestTimeoutSec, which is 30"},
    };
    check_rows(rows, COUNT_OF(rows));
    download(COOKIES, HOME("{'DownloadTimeSec': 30.5, 'IsSuccess': true, 'ResponseHeaders': {'A': "
                           "'b'}, 'ResponseCookies': [{'Name': 'c'}]}"));
    const wds_download_info *attempt = record_attempt_at(&result.status, 0);
    assert_contains(attempt->reason_phrase, "RequestTimeoutSec");
    assert_true(attempt->download_time_sec == 30 && !attempt->is_success);
    assert_true(attempt->response_headers.items && attempt->response_headers.count == 0);
    assert_int_equal(attempt->response_cookies.count, 0);
}

#define LOGIN(cookie)                                                                              \
    "{'/b': {'NeedsCookie': 'sid'}, " PAGE(                                                        \
        "/", "{'HttpStatusCode': 302, 'ResponseHeaders': {'Location': 'b', 'Set-Cookie': '" cookie \
             "'}}") "}"

static void a_page_may_need_a_cookie(void **state) {
    static const struct row rows[] = {
        {COOKIES, LOGIN("sid=1"), "/ 302, /b 200 with sid, Handled"},
        {COOKIES, LOGIN("SID=1"), "/ 302, /b 401 with SID, Handled"},
        {COOKIES, LOGIN("sid=1; Path=/c"), "/ 302, /b 401, Handled"},
        {HEADERS("{'Name': 'cookie', 'Values': ['a=1', 'b=2; sid=3']}"), LOGIN(""),
         "/ 302, /b 200, Handled"},
        {HEADERS("{'Name': 'Cookie', 'Values': ['SID=1; a=sid']}"), LOGIN(""),
         "/ 302, /b 401, Handled", "UseCookies is off"},
        {"{}", LOGIN("sid=1"), "/ 302, /b 401, Handled", "http://a/b: the page needs the cookie"},
    };
    check_rows(rows, COUNT_OF(rows));
    assert_string_equal(result.status.result->reason_phrase,
                        "Unauthorized without the cookie \"sid\"");
}

/* The time of each download starts afresh, so a later one would send it. */
static void a_cookie_that_expires_during_a_download_leaves_the_jar(void **state) {
    download(COOKIES, HOME("{'DownloadTimeSec': 5, 'ResponseHeaders': {'Set-Cookie': ['a=; "
                           "Max-Age=5', 'b=; Max-Age=6']}}"));
    assert_int_equal(cookies_left, 1);
}

static void what_a_response_gives_outweighs_what_is_worked_out(void **state) {
    const char *config = HEADERS("{'Name': 'From', 'Values': ['job']}");
    const char *pages = HOME("{'ViaProxy': true, 'WaitTimeSec': 2, 'CrawlDelaySec': 3, "
                             "'RequestHeaders': {'From': 'page'}}");
    assert_string_equal(download(config, pages), "/ 200 by proxy after 2 s delay 3, Handled");
    assert_string_equal(record_header_value(result.status.result->request_headers, "From"), "page");
    download(config, HOME("200"));
    assert_string_equal(record_header_value(result.status.result->request_headers, "From"), "job");
}

static void only_a_success_gives_a_page_and_gets_a_content_type(void **state) {
    static const struct {
        const char *pages;
        size_t header_count;
        int response; /* -1: no page */
    } cases[] = {
        {"{'/': {'Content': 'a'}}", 1, 0},
        {"{'/': {}}", 0, 0},
        {HOME(TO("/") ",{'Content': 'a', 'ResponseHeaders': {'content-type': 'a/b'}}"), 1, 1},
        {HOME("{'HttpStatusCode': 404, 'Content': 'a'}"), 0, -1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        download("{}", cases[i].pages);
        assert_int_equal(result.status.result->response_headers.count, cases[i].header_count);
        assert_int_equal(result.page ? (int)result.response : -1, cases[i].response);
    }
}

/* docs/reference/limits.md: 200 for a request, 1 for a test of a rule, and 8 for a byte of
 * robots.txt. */
static void the_steps_of_downloads_are_limited(void **state) {
    const char *pages = "{" ROBOTS("User-agent: *\\nAllow: /") "," PAGE("/", TO("b")) "}";
    const size_t cost = 3 * 200 + 2 * 1 + 8 * strlen("User-agent: *\nAllow: /");
    steps = MAX_DOWNLOAD_STEPS - cost;
    assert_string_equal(download("{}", pages), "/ 302, /b 404, Handled");
    steps = MAX_DOWNLOAD_STEPS - cost + 1;
    assert_contains(download("{}", pages), "over the limit of 60000000 steps");
    assert_int_equal(diag.cause, CAUSE_TOO_LARGE);

    const char *const dearer[][2] = {
        {"{}", arena_format(&arena, HOME(TO("%0200d")), 0)},
        {"{}", arena_format(&arena, "{'/b': {'Content': '%0200d'}," PAGE("/", TO("b")) "}", 0)},
        {"{" PROXY("'Proxies': [{}]") "}", HOME(TO("b"))},
        {COOKIES, "{" PAGE("/", TO("b")) "," PAGE(
                      "/b", "{'ResponseHeaders': {'Set-Cookie': ['a=', 'b=', 'c=']}}") "}"},
    };
    for (size_t i = 0; i < COUNT_OF(dearer); i++) {
        steps = 0;
        download(dearer[i][0], dearer[i][1]);
        assert_between(steps, 3 * 200 + 1, 4 * 200);
    }
}

static void the_headers_of_a_history_count_toward_its_size(void **state) {
    const char *retries = RETRY("'RetriesLimit': 999");
    const char *sent =
        "{%s, 'Headers': {'DefaultRequestHeaders': [{'Name': '%09000d', 'Values': ['%09000d']}]}}";
    const char *received = HOME("{'HttpStatusCode': 500, 'ResponseHeaders': {'A': '%018000d'}}");
    assert_contains(download(arena_format(&arena, sent, retries, 0, 0), HOME("500")), "16 MiB");
    assert_contains(
        download(arena_format(&arena, "{%s}", retries), arena_format(&arena, received, 0)),
        "16 MiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_six_codes_redirect),
        cmocka_unit_test(redirects_are_followed_up_to_the_limit),
        cmocka_unit_test(the_code_of_robots_txt_decides_what_it_allows),
        cmocka_unit_test(robots_txt_is_obeyed_for_each_url_of_a_download),
        cmocka_unit_test(the_gates_are_tried_in_order),
        cmocka_unit_test(a_failed_download_starts_again),
        cmocka_unit_test(a_history_ends_at_its_thousandth_attempt),
        cmocka_unit_test(a_response_over_the_size_or_the_time_is_none),
        cmocka_unit_test(a_page_may_need_a_cookie),
        cmocka_unit_test(a_cookie_that_expires_during_a_download_leaves_the_jar),
        cmocka_unit_test(what_a_response_gives_outweighs_what_is_worked_out),
        cmocka_unit_test(only_a_success_gives_a_page_and_gets_a_content_type),
        cmocka_unit_test(the_steps_of_downloads_are_limited),
        cmocka_unit_test(the_headers_of_a_history_count_toward_its_size),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
