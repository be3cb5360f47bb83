/* Cookies by RFC 6265, and how short Attempts are worked out. */
#include "tests/support/quoted_json.h"

#include "contract/records.h"
#include "server/fixtures/readers.h"
#include "server/rules/attempts.h"

#define NOW DEFAULT_DATE
#define SEC WDS_TICKS_PER_SEC

static struct arena arena;
static struct cookie_jar jar;

/* Such as "a=1 b=2". */
static const char *text_of(wds_cookie_list cookies) {
    struct buffer out = {0};
    for (size_t i = 0; i < cookies.count; i++)
        buffer_format(&out, "%s%s=%s", i ? " " : "", cookies.items[i]->name,
                      cookies.items[i]->value);
    return arena_take(&arena, &out);
}

static const char *sent_to(const char *url) {
    struct url parts = url_split(url);
    return text_of(cookie_jar_select(&jar, &parts, NOW, &arena));
}

/* `lines` are values of Set-Cookie. */
static void receive(const char *url, const char *lines) {
    struct url parts = url_split(url);
    for (struct span rest = span_of(lines), line; span_split(&rest, '\n', &line);) {
        enum cookie_origin origin;
        const wds_cookie *cookie = cookie_parse(&arena, line, &parts, NOW, &origin);
        cookie_jar_store(&jar, cookie, origin, &parts, &arena);
    }
}

static const char *parsed(const char *url, const char *text) {
    struct url parts = url_split(url);
    const wds_cookie *cookie =
        cookie_parse(&arena, span_of(text), &parts, NOW, &(enum cookie_origin){0});
    if (!cookie)
        return "ignored";
    struct buffer out = {0};
    buffer_format(&out, "%s=%s %s%s%s%s", cookie->name, cookie->value, cookie->domain, cookie->path,
                  cookie->secure ? " Secure" : "", cookie->http_only ? " HttpOnly" : "");
    if (cookie->expires != WDS_NO_DATE)
        buffer_format(&out, " for %g s", (double)(cookie->expires - NOW) / SEC);
    return arena_take(&arena, &out);
}

#define IN_A_MINUTE "Expires=Wed, 01 Jan 2025 00:01:00 GMT"

static void section_5_2_a_set_cookie_value_is_parsed(void **state) {
    static const char *const cases[][2] = {
        {" a = b=c ", "a=b=c h.test/p/q"},
        {"a=", "a= h.test/p/q"},
        {"a; b=c", "ignored"},
        {" =b", "ignored"},
        {"a=b; secure", "a=b h.test/p/q Secure"},
        {"a=b; Other=/; HTTPONLY=no", "a=b h.test/p/q HttpOnly"},
        {"a=b; Domain = .D.test ; Domain=", "a=b d.test/p/q"},
        {"a=b; Path=/x; Path=/Y", "a=b h.test/Y"},
        {"a=b; Path=/x; Path=y", "a=b h.test/p/q"},
        {"a=b; " IN_A_MINUTE "; Expires=soon", "a=b h.test/p/q for 60 s"},
        {"a=b; Max-Age=109; " IN_A_MINUTE, "a=b h.test/p/q for 109 s"},
        {"a=b; Max-Age=-5", "a=b h.test/p/q for 0 s"},
        {"a=b; Max-Age=; Max-Age=-; Max-Age=1x; Max-Age=+1; Age=1", "a=b h.test/p/q"},
        {"a=b; Not" IN_A_MINUTE, "a=b h.test/p/q"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(parsed("http://H.test/p/q/r?s/t", cases[i][0]), cases[i][1]);
    assert_string_equal(parsed("http://h.test", "a=b"), "a=b h.test/");
    assert_string_equal(parsed("http://h.test/p", "a=b"), "a=b h.test/");
}

static void section_5_4_a_request_carries_the_cookies_that_match(void **state) {
    static const struct {
        const char *from, *lines, *to, *sent;
    } cases[] = {
        {"http://a.test/", "a=1", "https://A.test:8", "a=1"},
        {"http://a.test/", "a=1", "http://b.a.test/", ""},
        {"http://a.test/", "a=1; Domain=a.test", "http://b.a.test/", "a=1"},
        {"http://a.test/", "a=1; Domain=a.test", "http://ba.test/", ""},
        {"http://b.a.test/", "a=1; Domain=.a.test", "http://a.test/", "a=1"},
        {"http://b.a.test/", "a=1; Domain=..a.test", "http://a.test/", ""},
        {"http://a.test/", "a=1; Domain=b.test", "http://b.test/", ""},
        {"http://a.test/", "a=1; Domain=test", "http://a.test/", ""},
        {"http://test/", "a=1; Domain=test", "http://test/", "a=1"},
        {"http://10.0.8.9/", "a=1; Domain=8.9", "http://10.0.8.9/", ""},
        {"http://a.8.9/", "a=1; Domain=8.9", "http://a.8.9/", "a=1"},
        {"http://[::1.2.3.4]/", "a=1; Domain=3.4]", "http://[::1.2.3.4]/", ""},
        {"http://a/", "a=1; Path=/p", "http://a/p?q", "a=1"},
        {"http://a/", "a=1; Path=/p", "http://a/p/q", "a=1"},
        {"http://a/", "a=1; Path=/p/", "http://a/p/q", "a=1"},
        {"http://a/", "a=1; Path=/p", "http://a/pq", ""},
        {"http://a/", "a=1; Path=/p", "http://a/P", ""},
        {"http://a/", "a=1; Path=/p?/", "http://a/p?/", ""},
        {"https://a/", "a=1; Secure", "http://a/", ""},
        {"https://a/", "a=1; Secure", "HTTPS://a/", "a=1"},
        {"http://a/", "a=1; Max-Age=0\nb=2; Max-Age=1", "http://a/", "b=2"},
        /* Longer paths come first, and then older cookies. A replacement keeps the age. */
        {"http://a/", "a=1\nb=2\na=3; Path=/p\nc=4; Path=/p/\na=5", "http://a/p/",
         "c=4 a=3 a=5 b=2"},
        {"http://a/", "a=1; Path=/p\nb=2; Path=/p/\nc=3", "http://a/p/", "b=2 a=1 c=3"},
        {"http://b.a.test/", "a=1\na=2; Domain=a.test\nA=3", "http://b.a.test/", "a=1 a=2 A=3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cookie_jar_free(&jar);
        receive(cases[i].from, cases[i].lines);
        if (strcmp(sent_to(cases[i].to), cases[i].sent) != 0)
            fail_msg("%s: %s gets \"%s\"", cases[i].lines, cases[i].to, sent_to(cases[i].to));
    }
}

static void a_listed_cookie_takes_what_it_lacks_from_the_url(void **state) {
    static const wds_cookie cookies[] = {{"a", "1", ".A.test", "/", .expires = WDS_NO_DATE},
                                         {"b", "2", NULL, "x", .expires = WDS_NO_DATE},
                                         {"c", "3", "", NULL, .expires = WDS_NO_DATE}};
    struct url url = url_split("http://a.test/p/q");
    cookie_jar_free(&jar);
    for (size_t i = 0; i < COUNT_OF(cookies); i++)
        cookie_jar_store(&jar, &cookies[i], COOKIE_AS_LISTED, &url, &arena);
    assert_string_equal(sent_to("http://a.test/p"), "b=2 c=3 a=1");
    assert_string_equal(sent_to("http://a.test/"), "a=1");
    assert_string_equal(sent_to("http://b.a.test/p"), "a=1");
}

static void a_copy_of_a_jar_drops_its_expired_cookies_alone(void **state) {
    struct cookie_jar copy = {0};
    cookie_jar_free(&jar);
    receive("http://a/", "a=1; Max-Age=1\nb=2\nc=3; Max-Age=2\nd=4; Max-Age=1");
    cookie_jar_copy(&copy, &jar, &arena);
    cookie_jar_drop_expired(&copy, NOW + SEC);
    assert_int_equal(cookie_jar_count(&jar), 4);
    cookie_jar_free(&jar);
    jar = copy;
    assert_string_equal(sent_to("http://a/"), "b=2 c=3");
}

static void the_cookies_that_were_sent_outlast_the_jar(void **state) {
    struct url url = url_split("http://a/b/");
    cookie_jar_free(&jar);
    receive("http://a/b/", "c=d");
    const wds_cookie *sent = cookie_jar_select(&jar, &url, NOW, &arena).items[0];
    cookie_jar_free(&jar);
    receive("http://w/x/", "y=z");
    assert_string_equal(
        arena_format(&arena, "%s%s %s=%s", sent->domain, sent->path, sent->name, sent->value),
        "a/b c=d");
}

static void fill(const char *url, int count) {
    for (int i = 1; i <= count; i++)
        receive(url, arena_format(&arena, "c%d=", i));
}

static void a_jobs_jar_has_a_browsers_caps(void **state) {
    for (int has_caps = 0; has_caps < 2; has_caps++) {
        cookie_jar_free(&jar);
        jar.has_caps = has_caps;
        receive("http://a/", arena_format(&arena, "a=%04095d\nbb=%04095d", 0, 0));
        assert_int_equal(cookie_jar_count(&jar), has_caps ? 1 : 2);
        fill("http://b/", 181);
        assert_int_equal(cookie_jar_count(&jar), has_caps ? 1 + 180 : 2 + 181);
        assert_memory_equal(sent_to("http://b/"), has_caps ? "c2=" : "c1=", 3);
    }
    for (int host = 0; host < 20; host++)
        fill(arena_format(&arena, "http://h%d/", host), 141);
    assert_int_equal(cookie_jar_count(&jar), 3000);
    assert_string_equal(sent_to("http://a/"), "");
    assert_memory_equal(sent_to("http://b/"), "c2=", 3);
}

static struct step step_of(const char *text) {
    struct diagnostics diag = {0};
    struct step step = {0};
    json_t *tree = from_quoted(&arena, text);
    task_reader_read_step(&step, &(struct reader){&arena, &diag, READ_FIXTURE}, tree, KIND_MATCH);
    assert_string_equal(diag.first, "");
    json_decref(tree);
    return step;
}

#define HANDLED(text) "{'State': 'Handled', 'Attempts': [" text "]}"

static wds_status worked_out(const char *text) {
    struct step step = step_of(text);
    struct fixture task = {.steps = &step, .step_count = 1};
    assert_true(attempts_work_out(&task, "http://a/b/c", &arena, &(struct diagnostics){0}));
    return step.status;
}

static void each_attempt_follows_from_those_before_it(void **state) {
    static const char *const cases[][2] = {
        {HANDLED("500, {'Method': 'HEAD'}, 200"), "GET /b/c at 0, HEAD /b/c at 0, GET /b/c at 0"},
        {HANDLED("{'ResponseHeaders': {'location': ' d '}}, 500, {'Url': 'http://a/e'}, 200"),
         "GET /b/c at 0, GET /b/d at 0, GET /e at 0, GET /e at 0"},
        {HANDLED("{'WaitTimeSec': 1, 'DownloadTimeSec': 2}, {'WaitTimeSec': 4}"),
         "GET /b/c at 1, GET /b/c at 7"},
        {HANDLED("{'RequestDateUtc': '2025-01-01T00:01:00Z', 'WaitTimeSec': 1}, 200"),
         "GET /b/c at 60, GET /b/c at 60"},
        {HANDLED("{'ResponseHeaders': {'A': 'x=0', 'set-cookie': ['a=1', 'bad', 'b=2']}}, 200"),
         "GET /b/c at 0 gets a=1 b=2, GET /b/c at 0 sends a=1 b=2"},
        {HANDLED("{ 'ResponseHeaders': {'Set-Cookie': 'a=1; Max-Age=2'}, 'WaitTimeSec': 5, "
                 "'DownloadTimeSec': 1 }, 200, {'WaitTimeSec': 1}"),
         "GET /b/c at 5 gets a=1, GET /b/c at 6 sends a=1, GET /b/c at 7"},
        {HANDLED("{ 'ResponseHeaders': {'Set-Cookie': 'a=1'}, 'ResponseCookies': [{'Name': 'b', "
                 "'Value': '2'}] }, {'RequestCookies': []}, 200"),
         "GET /b/c at 0 gets b=2, GET /b/c at 0, GET /b/c at 0 sends b=2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wds_status status = worked_out(cases[i][0]);
        struct buffer out = {0};
        for (size_t a = 0; a < record_attempt_count(&status); a++) {
            const wds_download_info *attempt = record_attempt_at(&status, a);
            buffer_format(&out, "%s%s %s at %g", a ? ", " : "", attempt->method,
                          attempt->url + strlen("http://a"),
                          (double)(attempt->request_date_utc - NOW) / SEC);
            if (attempt->request_cookies.count)
                buffer_format(&out, " sends %s", text_of(attempt->request_cookies));
            if (attempt->response_cookies.count)
                buffer_format(&out, " gets %s", text_of(attempt->response_cookies));
        }
        assert_string_equal(arena_take(&arena, &out), cases[i][1]);
    }
}

static void only_a_handled_task_has_a_result(void **state) {
    assert_int_equal(worked_out(HANDLED("500, 200")).result->http_status_code, 200);
    assert_int_equal(worked_out(HANDLED("200")).intermed_results.count, 0);
    assert_null(worked_out(HANDLED("")).result);
    assert_int_equal(
        worked_out("{'State': 'InProgress', 'Attempts': [500]}").intermed_results.count, 1);
    assert_null(worked_out("{'State': 'Handled'}").intermed_results.items);
}

static void each_step_starts_afresh_but_all_share_one_limit(void **state) {
    const char *text = HANDLED("{'ResponseHeaders': {'Set-Cookie': 'a=1'}, 'DownloadTimeSec': 1}");
    struct step steps[] = {step_of(text), step_of(text)};
    struct fixture task = {.steps = steps, .step_count = 2};
    struct diagnostics diag = {0};
    assert_true(attempts_work_out(&task, "http://a/", &arena, &diag));
    assert_int_equal(steps[1].status.result->request_cookies.count, 0);
    assert_int_equal(steps[1].status.result->request_date_utc, NOW);
    assert_string_equal(steps[1].status.url, "http://a/");
    assert_string_equal(task.url, "http://a/");
    assert_null(steps[1].short_form.items);

    const char *url = arena_format(&arena, "http://a/%0*d", (int)MIB, 0);
    steps[0] = steps[1] = step_of(HANDLED("0, 0, 0, 0, 0, 0, 0, 0"));
    assert_false(attempts_work_out(&task, url, &arena, &diag));
    assert_int_equal(diag.cause, CAUSE_TOO_LARGE);
    assert_true(attempts_check_size(&(struct download){&arena, .added_bytes = 16 * MIB}, &diag));
    assert_false(
        attempts_check_size(&(struct download){&arena, .added_bytes = 16 * MIB + 1}, &diag));
}

static void a_cookie_counts_toward_the_limit_when_it_is_set_and_when_it_is_sent(void **state) {
    const char *form =
        HANDLED("{'ResponseHeaders': {'Set-Cookie': 'a=%0*d'}}, 0, 0, 0, 0, 0, 0, 0");
    struct step step = step_of(arena_format(&arena, form, 2 * (int)MIB, 0));
    struct fixture task = {.steps = &step, .step_count = 1};
    assert_false(attempts_work_out(&task, "http://a/", &arena, &(struct diagnostics){0}));
}

static void the_bound_on_what_a_step_adds_holds(void **state) {
    static const char *const forms[] = {
        HANDLED("200, 200, 200"),
        HANDLED("{'Url': 'http://a/%02000d'}, 200, 200"),
        HANDLED("{'ResponseHeaders': {'Location': '%02000d/'}}, 200, 200"),
        HANDLED("{'ResponseHeaders': {'A': 'b', 'Set-Cookie': ['a=', 'b=%02000d']}}, 200, 200"),
        HANDLED("{'ResponseCookies': [{'Name': 'a', 'Value': '%02000d'}]}, 200, 200"),
    };
    const char *url = arena_format(&arena, "http://a/%03000d/", 0);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct step step = step_of(arena_format(&arena, forms[i], 0)),
                    small = step_of(HANDLED("0"));
        struct attempts_bound bound = {0};
        attempts_raise_bound(&bound, &step);
        attempts_raise_bound(&bound, &small);
        cookie_jar_free(&jar);
        struct download download = attempts_begin_download(&arena, url, &jar);
        for (size_t a = 0; a < step.short_form.count; a++) {
            wds_download_info attempt = *step.short_form.items[a];
            attempts_work_out_next(&download, &attempt, step.short_form_given[a]);
        }
        size_t most = bound.fixed + bound.per_url_byte * strlen(url);
        assert_between(download.added_bytes, most / 4, most);
    }
}

static void a_copied_history_leaves_its_cookies_in_the_jar(void **state) {
    static const struct {
        const char *before, *history, *to, *sent;
    } cases[] = {
        {NULL, HANDLED(""), "http://a/b", ""},
        {NULL, HANDLED("{'RequestCookies': [{'Name': 'a', 'Value': '1'}]}, 200"), "http://a/b",
         "a=1"},
        {"b=2", HANDLED("{'RequestCookies': [{'Name': 'a', 'Value': '1'}]}"), "http://a/b", "b=2"},
        {NULL, HANDLED("200, {'ResponseCookies': [{'Name': 'a', 'Value': '1'}]}"), "http://a/b",
         "a=1"},
        {NULL,
         HANDLED("{ 'Url': 'http://a.test/', 'ResponseHeaders': {'Set-Cookie': ['a=1', 'b=2; "
                 "Domain=a.test']} }"),
         "http://b.a.test/", "b=2"},
        {NULL,
         HANDLED("{'ResponseHeaders': {'Set-Cookie': ['a=1; Max-Age=5', 'b=2; Max-Age=6']}}, "
                 "{'WaitTimeSec': 5}"),
         "http://a/b", "b=2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wds_status status = worked_out(cases[i].history);
        cookie_jar_free(&jar);
        if (cases[i].before)
            receive("http://a/", cases[i].before);
        attempts_take_cookies(&jar, &status, &arena);
        assert_string_equal(sent_to(cases[i].to), cases[i].sent);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(section_5_2_a_set_cookie_value_is_parsed),
        cmocka_unit_test(section_5_4_a_request_carries_the_cookies_that_match),
        cmocka_unit_test(a_listed_cookie_takes_what_it_lacks_from_the_url),
        cmocka_unit_test(a_copy_of_a_jar_drops_its_expired_cookies_alone),
        cmocka_unit_test(the_cookies_that_were_sent_outlast_the_jar),
        cmocka_unit_test(a_jobs_jar_has_a_browsers_caps),
        cmocka_unit_test(each_attempt_follows_from_those_before_it),
        cmocka_unit_test(only_a_handled_task_has_a_result),
        cmocka_unit_test(each_step_starts_afresh_but_all_share_one_limit),
        cmocka_unit_test(a_cookie_counts_toward_the_limit_when_it_is_set_and_when_it_is_sent),
        cmocka_unit_test(the_bound_on_what_a_step_adds_holds),
        cmocka_unit_test(a_copied_history_leaves_its_cookies_in_the_jar),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cookie_jar_free(&jar);
    arena_free(&arena);
    return failures;
}
