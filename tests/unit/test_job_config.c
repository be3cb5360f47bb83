/* How a JobConfig is read, and what its settings mean. test_downloader.c has their effects. */
#include "tests/support/quoted_json.h"

#include "contract/fixture.h"
#include "server/web/job_config.h"

static struct arena arena;

static json_t *parse(const char *text) {
    json_t *config = job_config_parse(span_of(swap_quotes(&arena, text)), &(struct diagnostics){0});
    assert_non_null(config);
    return config;
}

/* Compact, and with single quotes. Takes over the tree. */
static const char *text_of(json_t *tree) {
    struct buffer text = {0};
    emit_tree(&(struct emitter){&text, .has_only_reals = true}, tree);
    json_decref(tree);
    return swap_quotes(&arena, arena_take(&arena, &text));
}

static const char *tidied(const char *text, enum bad_settings bad, struct diagnostics *problems) {
    json_t *config = parse(text);
    const char *tidy = text_of(job_config_tidy(config, bad, problems));
    json_decref(config);
    return tidy;
}

/* They last until the next call. */
static const struct job_settings *settings_of(const char *text) {
    static struct job_settings *settings;
    json_t *config = text ? parse(text) : NULL;
    job_settings_free(settings);
    settings = job_settings_new(config);
    json_decref(config);
    return settings;
}

static void names_and_choices_get_the_vendors_spelling(void **state) {
    static const char *const cases[][2] = {
        {"\xEF\xBB\xBF"
         "{'jobname': '', 'TYPE': ' intranet ', 'cookies': null}",
         "{'JobName':'','Type':'Intranet'}"},
        {"{'Type': 0, 'Restart': {'RestartMode': 1}}",
         "{'Type':'Internet','Restart':{'RestartMode':'FromScratch'}}"},
        {"{'DownloadErrorHandling': {'Policy': 1, 'RetryPolicyParams': {}}}",
         "{'DownloadErrorHandling':{'Policy':'Retry','RetryPolicyParams':{}}}"},
        {"{'CrossDomainAccess': 2}", "{'CrossDomainAccess':'CrossDomains'}"},
        {"{'DownloadErrorHandling': {'Policy': 0}}", "{'DownloadErrorHandling':{'Policy':'Skip'}}"},
        {"{'Proxy': {'Proxies': [{'Protocol': 0}, {'Protocol': 'HTTPS'}, {'Protocol': 2}]}}",
         "{'Proxy':{'Proxies':[{'Protocol':'http'},{'Protocol':'https'},{'Protocol':'socks5'}]}}"},
        {"{'Host': {'ReinitPeriodSec': 2147483647}}", "{'Host':{'ReinitPeriodSec':2147483647}}"},
        {"\xEF\xBB\xBF<JobConfig/>", "{}"},
        {"<JobConfig><JobName>1</JobName><StartUrls> </StartUrls><cookies/></JobConfig>",
         "{'JobName':'1','StartUrls':[],'Cookies':{}}"},
        {"<JobConfig><StartUrls><string>a</string><string>true</string><string>0</string><string/"
         "></StartUrls></JobConfig>",
         "{'StartUrls':['a','true','0','']}"},
        {"<JobConfig><Retrieval><EnrollInIndex> True "
         "</EnrollInIndex><Force>1</Force><MaxTokensPerChunk> 0 "
         "</MaxTokensPerChunk></Retrieval></JobConfig>",
         "{'Retrieval':{'EnrollInIndex':true,'Force':true,'MaxTokensPerChunk':0}}"},
        {"<JobConfig><retrieval><Force>false</Force><waitForEnrolled>0</waitForEnrolled></"
         "retrieval></JobConfig>",
         "{'Retrieval':{'Force':false,'WaitForEnrolled':false}}"},
        {"<JobConfig xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><Host "
         "i:nil='true'/><CrossDomainAccess>none</CrossDomainAccess></JobConfig>",
         "{'CrossDomainAccess':'None'}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct diagnostics problems = {0};
        assert_string_equal(tidied(cases[i][0], DROP_BAD_SETTINGS, &problems), cases[i][1]);
        assert_string_equal(tidied(cases[i][0], KEEP_BAD_SETTINGS, &problems), cases[i][1]);
        assert_string_equal(problems.first, "");
    }
}

#define HEADER(members) "{'Headers': {'DefaultRequestHeaders': [" members "]}}"
#define NO_HEADER "{'Headers':{'DefaultRequestHeaders':[]}}"
#define DELAY(members) "{'CrawlersProtectionBypass': {'CrawlDelays': [" members "]}}"
#define NO_DELAY "{'CrawlersProtectionBypass':{'CrawlDelays':[]}}"

static void a_bad_setting_is_reported_and_then_dropped_or_kept(void **state) {
    static const struct {
        const char *config, *problem, *left;
    } cases[] = {
        {"{'Other': 1}", "$.Other: unknown key", "{}"},
        {"<JobConfig><Other><Host>1</Host></Other></JobConfig>", "$.Other: unknown key", "{}"},
        {"<JobConfig><JobName><Host>1</Host></JobName></JobConfig>", "$.JobName: expected", "{}"},
        {"<JobConfig><StartUrls>a</StartUrls></JobConfig>", "expected an array", "{}"},
        {"<JobConfig><Host><ReinitPeriodSec>a</ReinitPeriodSec></Host></JobConfig>", "expected",
         "{'Host':{}}"},
        {"<JobConfig><Retrieval><Force>no</Force></Retrieval></JobConfig>",
         "$.Retrieval.Force: ", "{'Retrieval':{}}"},
        {"{'JobName': 1}", "$.JobName: expected", "{}"},
        {"{'Type': 2}", "$.Type: expected Internet|Intranet", "{}"},
        {"{'Type': {}}", "$.Type: expected Internet|Intranet", "{}"},
        {"{'Cookies': []}", "$.Cookies: expected an object", "{}"},
        {"{'Cookies': {'UseCookies': 'a'}}", "$.Cookies.UseCookies: ", "{'Cookies':{}}"},
        {"{'StartUrls': {}}", "$.StartUrls: expected an array", "{}"},
        {"{'StartUrls': ['a', 1, 'b']}", "$.StartUrls[1]: ", "{'StartUrls':['a','b']}"},
        {"{'Host': {'ReinitPeriodSec': -1}}", "$.Host.ReinitPeriodSec: ", "{'Host':{}}"},
        {"{'Proxy': {'IterateProxyResponseCodes': 1}}", "expected status codes", "{'Proxy':{}}"},
        {"{'DownloadErrorHandling': {'Policy': 'Retry'}}", "RetryPolicyParams: is missing",
         "{'DownloadErrorHandling':{'Policy':'Retry'}}"},
        {HEADER("{'Values': []}"), "[0].Name: is required", NO_HEADER},
        {HEADER("{'Name': 'a'}"), "[0].Values: is required", NO_HEADER},
        {HEADER("{'Name': '', 'Values': []}"), "[0].Name: must not be empty", NO_HEADER},
        {DELAY("{'Host': 'a'}"), "[0].Delay: is required", NO_DELAY},
        {DELAY("{'Delay': 1}"), "[0].Host: is required", NO_DELAY},
        {DELAY("{'Host': 'a', 'Delay': 'soon'}"), "expected seconds", NO_DELAY},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct diagnostics problems = {0};
        assert_string_equal(tidied(cases[i].config, DROP_BAD_SETTINGS, &problems), cases[i].left);
        assert_contains(problems.first, cases[i].problem);
        assert_int_equal(problems.count, 1);
        assert_string_equal(tidied(cases[i].config, KEEP_BAD_SETTINGS, &problems),
                            text_of(parse(cases[i].config)));
    }
}

static void passwords_are_redacted_at_any_depth(void **state) {
    json_t *config = parse("{'a': [{'Password': ''}, {'PASSWORD': 'p', 'Host': 'h'}]}");
    assert_true(job_config_redact_passwords(config));
    assert_string_equal(text_of(config),
                        "{'a':[{'Password':''},{'PASSWORD':'redacted','Host':'h'}]}");
}

static void the_defaults_are_the_manuals(void **state) {
    const struct job_settings *settings = settings_of(NULL);
    assert_int_equal(settings->max_redirects, 10);
    assert_int_equal(settings->max_response_kb, 1000);
    assert_int_equal(settings->timeout_sec, 30);
    assert_int_equal(settings->reinit_period_sec, 604800);
    assert_int_equal(settings->restart, RESTART_NOT_GIVEN);
    assert_false(settings->uses_cookies);
    assert_non_null(settings->headers.items);
}

static void older_names_count_unless_the_newer_is_there(void **state) {
    static const struct {
        const char *config;
        enum restart_mode mode;
    } cases[] = {
        {"{'Restart': {}}", RESTART_NOT_GIVEN},
        {"{'Restart': {'RestartMode': 'Continue'}}", RESTART_CONTINUE},
        {"{'JobRestart': {'JobRestartMode': 'FromScratch'}}", RESTART_FROM_SCRATCH},
        {"{'JobRestart': {'RestartMode': 1}, 'Restart': {'RestartMode': 0}}", RESTART_CONTINUE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(settings_of(cases[i].config)->restart, cases[i].mode);
    const char *older =
        "{'DownloadErrorHandlingPolicy': {'Policy': 1, 'RetryPolicyParams': {'RetriesLimit': 2}}}";
    assert_int_equal(settings_of(older)->retries, 2);
    assert_int_equal(settings_of(older)->retry_delay_ms, 0);
    assert_int_equal(settings_of("{'DownloadErrorHandling': {'Policy': 'Retry'}}")->retries, 0);
    assert_int_equal(settings_of("{'Host': {'ReinitPeriodSec': 0}}")->reinit_period_sec, 0);
}

static void a_list_of_status_codes_is_taken_whole_or_not_at_all(void **state) {
    static const char *const cases[][2] = {
        {"'429, 500;501|502&503,, '", "429 500 501 502 503 "},
        {"[100, 999]", "100 999 "},
        {"''", ""},
        {"[]", ""},
        {"null", "401 403 "},
        {"'500, 99'", "401 403 "},
        {"'500, x'", "401 403 "},
        {"[500, 1000]", "401 403 "},
        {"[500.5]", "401 403 "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *form = "{'Proxy': {'UseProxy': true, 'IterateProxyResponseCodes': %s}}";
        const struct job_settings *settings = settings_of(arena_format(&arena, form, cases[i][0]));
        struct buffer codes = {0};
        for (int code = 0; code < STATUS_CODE_COUNT; code++)
            if (settings->tries_next_gate[code])
                buffer_format(&codes, "%d ", code);
        assert_string_equal(arena_take(&arena, &codes), cases[i][1]);
    }
}

static void a_crawl_delay_is_the_low_end_of_its_range_rounded_up(void **state) {
    enum { IGNORED = 77 }; /* so that the second item for the host counts */
    static const struct {
        const char *delay;
        int32_t seconds;
    } cases[] = {
        {"0", 0},
        {"1.2", 2},
        {"2147483647", INT32_MAX},
        {"'2'", 2},
        {"' 1 - 5 '", 1},
        {"'3-3'", 3},
        {"' Robots '", NOT_SET},
        {"-0.5", IGNORED},
        {"2147483648", IGNORED},
        {"'3-2'", IGNORED},
        {"'0-'", IGNORED},
        {"'-3'", IGNORED},
        {"true", IGNORED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *form =
            DELAY("{'Host': ' A.test ', 'Delay': %s}, {'Host': 'a.test', 'Delay': 77}");
        const struct job_settings *settings =
            settings_of(arena_format(&arena, form, cases[i].delay));
        assert_int_equal(job_settings_crawl_delay(settings, "a.test"), cases[i].seconds);
        assert_int_equal(job_settings_crawl_delay(settings, "a.test:8"), NOT_SET);
    }
}

static void cross_domain_access_decides_which_hosts_are_followed(void **state) {
    static const char *const policies[] = {"'None'", "{'Policy': 'Subdomains'}", "'CrossDomains'",
                                           "null"};
    static const char *const cases[][2] = {
        {"start.test", "yyyy"},     {"second.test", "yyyy"}, {"page.test", "yyyy"},
        {"a.b.start.test", "-yyy"}, {"a.page.test", "-yyy"}, {"restart.test", "--yy"},
        {"test", "--yy"},
    };
    const char *form = "{'StartUrls': ['http://Start.test:8', 'none', 'http://second.test/'], "
                       "'CrossDomainAccess': %s}";
    for (size_t p = 0; p < COUNT_OF(policies); p++) {
        const struct job_settings *settings = settings_of(arena_format(&arena, form, policies[p]));
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            if (job_settings_follow(settings, cases[i][0], "page.test") != (cases[i][1][p] == 'y'))
                fail_msg("%s under %s", cases[i][0], policies[p]);
    }
    /* DNS has no name of over 255 bytes. */
    const struct job_settings *settings = settings_of("{'CrossDomainAccess': 'Subdomains'}");
    assert_true(job_settings_follow(settings, arena_format(&arena, "%0253d.a", 0), "a"));
    assert_false(job_settings_follow(settings, arena_format(&arena, "%0254d.a", 0), "a"));
}

static void a_link_to_a_start_url_gets_its_first_spelling(void **state) {
    const struct job_settings *settings =
        settings_of("{'StartUrls': ['http://A.test', 'http://a.test:80']}");
    assert_string_equal(job_settings_spelling(settings, "http://a.test/"), "http://A.test");
    assert_string_equal(job_settings_spelling(settings, "http://a.test/b"), "http://a.test/b");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_choices_get_the_vendors_spelling),
        cmocka_unit_test(a_bad_setting_is_reported_and_then_dropped_or_kept),
        cmocka_unit_test(passwords_are_redacted_at_any_depth),
        cmocka_unit_test(the_defaults_are_the_manuals),
        cmocka_unit_test(older_names_count_unless_the_newer_is_there),
        cmocka_unit_test(a_list_of_status_codes_is_taken_whole_or_not_at_all),
        cmocka_unit_test(a_crawl_delay_is_the_low_end_of_its_range_rounded_up),
        cmocka_unit_test(cross_domain_access_decides_which_hosts_are_followed),
        cmocka_unit_test(a_link_to_a_start_url_gets_its_first_spelling),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
