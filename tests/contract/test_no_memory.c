/* Fails each allocation in turn: our own, which the linker wraps, and those that Jansson and SQLite
 * make for us. Each call must give its result or an error, and leak nothing. */
#include "tests/support/testing.h"

#include <errno.h>
#include <jansson.h>
#include <netinet/in.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_long countdown; /* the allocation that takes it from 1 to 0 fails */

static bool fails(void) {
    long left = countdown;
    while (left > 0 && !atomic_compare_exchange_weak(&countdown, &left, left - 1)) {
    }
    errno = left == 1 ? ENOMEM : errno;
    return left == 1;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters, *__wrap_##name parameters;                                     \
    void *__wrap_##name parameters { return fails() ? NULL : __real_##name arguments; }
WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *memory, size_t size), (memory, size))
WRAP(strdup, (const char *text), (text))

/* A parse makes hundreds, and we see only that the whole of it has failed. */
enum { PARSER_ONE_IN = 13 };
static _Thread_local bool is_parsing;
static _Thread_local long parser_allocations;

json_t *__real_json_loadb(const char *text, size_t size, size_t flags, json_error_t *error);
json_t *__wrap_json_loadb(const char *text, size_t size, size_t flags, json_error_t *error);
json_t *__wrap_json_loadb(const char *text, size_t size, size_t flags, json_error_t *error) {
    is_parsing = true;
    parser_allocations = 0; /* so that each parse fails at least once */
    json_t *value = __real_json_loadb(text, size, flags, error);
    is_parsing = false;
    return value;
}

/* Jansson 2.14 ignores a failure to grow its token buffer, whose sizes are powers of two, and may
 * then read past it. */
static void *jansson_malloc(size_t size) {
    bool may_fail = size & (size - 1) && (!is_parsing || ++parser_allocations % PARSER_ONE_IN == 1);
    return (may_fail ? __wrap_malloc : __real_malloc)(size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* SQLite makes thousands for each connection, and we see only which of its calls has failed. */
enum { SQLITE_ONE_IN = 61 };
static atomic_long sqlite_allocations;
static bool sqlite_fails(void) { return ++sqlite_allocations % SQLITE_ONE_IN == 0 && fails(); }

static sqlite3_mem_methods sqlite_methods;
static void *sqlite_malloc(int size) {
    return sqlite_fails() ? NULL : sqlite_methods.xMalloc(size);
}
static void *sqlite_realloc(void *memory, int size) {
    return sqlite_fails() ? NULL : sqlite_methods.xRealloc(memory, size);
}

static int hook_libraries(void **state) {
    json_set_alloc_funcs(jansson_malloc, free);
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_methods);
    sqlite3_mem_methods failing = sqlite_methods;
    failing.xMalloc = sqlite_malloc;
    failing.xRealloc = sqlite_realloc;
    return sqlite3_config(SQLITE_CONFIG_MALLOC, &failing);
}

static const char tasks[] = JSON([
    {"Id": "t", "Expect": {"MinPolls": 9, "Allow": ["hot-loop"]}, "Steps": [{"Http": 202, "Headers": {"A": "b"}, "Body": "c"},
      {"State": "Handled", "Extra": {"A": [1, {"B": "c"}]},
       "Attempts": [{"ResponseHeaders": {"Location": "/x", "Set-Cookie": "a=1"}}, 200]}]},
    {"Route": "ready", "Http": 200, "Headers": {"Date": "{now}"}},
    {"Id": "page", "Url": "https://example.com/", "State": 0, "Attempts": [200], "Content": "<a href=next>Next</a>"},
    {"Match": "*/m", "State": 0, "Attempts": [404]},
    {"Crawler": "c", "Task": {"running_content": [{"task_id": 0, "url": "u/m"}], "running_status": "error"}}]);

/* True if it did all its work. `mock` has `tasks`. */
typedef bool action(wdsmock *mock, const char *argument);

static wdsmock *start_with_tasks(void) {
    wdsmock *mock;
    wdsmock_options options = {WDSMOCK_OPTIONS_VERSION, .no_builtins = true};
    assert_int_equal(wdsmock_start(&mock, &options, NULL), 0);
    seed(mock, tasks);
    return mock;
}

static void take_turns(action *act, const char *argument, bool needs_mock) {
    size_t in_use = 0;
    long errors = 0, turn = 0;
    for (bool has_failed = true; has_failed; turn++) {
        wdsmock *mock = needs_mock ? start_with_tasks() : NULL;
        sqlite_allocations = 0;
        countdown = turn; /* turn 0 fails nothing, and lets the libraries set themselves up */
        bool ok = act(mock, argument);
        has_failed = atomic_exchange(&countdown, 0) == 0;
        errors += !ok;
        assert_true(ok || (has_failed && turn > 0));
        if (mock)
            seed(mock, tasks); /* it is still sound */
        wdsmock_stop(mock);
        if (turn == 0)
            in_use = heap_in_use();
    }
    assert_true(errors > 0);
    assert_between(heap_in_use(), 0, in_use + 1024);
}

static void fail_each_allocation(action *act, const char *argument) {
    take_turns(act, argument, true);
}

/* For an action that starts a server of its own, and is given none. */
static void fail_each_allocation_from_the_start(action *act, const char *argument) {
    take_turns(act, argument, false);
}

static bool start_with_a_database(wdsmock *mock, const char *path) {
    const char *fixtures = "tests/data/wire/state-Created.xml";
    wdsmock_options options = {WDSMOCK_OPTIONS_VERSION, .db = path, .fixtures = &fixtures,
                               .fixture_count = 1, .no_builtins = true};
    wdsmock_error error;
    bool ok = wdsmock_start(&mock, &options, &error) == 0;
    assert_true(ok ? wdsmock_polls(mock, NULL, "t") == 0 : *error.message);
    wdsmock_stop(mock);
    return ok;
}

static void starting(void **state) {
    char path[] = "/tmp/wdsmock-XXXXXX";
    wdsmock *mock;
    close(mkstemp(path));
    assert_int_equal(
        wdsmock_start(&mock, &(wdsmock_options){WDSMOCK_OPTIONS_VERSION, .db = path}, NULL), 0);
    seed(mock, tasks);
    wdsmock_stop(mock);
    fail_each_allocation_from_the_start(start_with_a_database, path);
    unlink(path);
}

static bool seed_report_and_reset(wdsmock *mock, const char *text) {
    wdsmock_findings *findings = NULL;
    wdsmock_error error;
    bool ok = wdsmock_seed(mock, "new", text, &error) == 0 &&
              wdsmock_report(&findings, mock, NULL, &error) == 0 &&
              wdsmock_reset(mock, "new", &error) == 0;
    assert_true(!findings || findings->count == 1);
    if (!ok)
        assert_contains(error.message, "out of memory");
    wdsmock_findings_free(findings);
    return ok;
}

static bool change_the_base_set(wdsmock *mock, const char *path) {
    wdsmock_options options = {WDSMOCK_OPTIONS_VERSION, .fixtures = &path, .fixture_count = 1,
                               .no_builtins = true};
    wdsmock_error error;
    bool ok = wdsmock_seed_base(mock, tasks, &error) == 0;
    mock = NULL;
    ok = ok && wdsmock_start(&mock, &options, &error) == 0 && wdsmock_reload(mock, &error) == 0;
    assert_true(ok || *error.message);
    wdsmock_stop(mock);
    return ok;
}

static void seeding(void **state) {
    static const char *const paths[] = {"tests/data/login.har", "tests/data/wire/full.xml"};
    fail_each_allocation(seed_report_and_reset, tasks);
    fail_each_allocation(seed_report_and_reset, "x-a: &a {State: 0}\nTasks: [{<<: *a, Url: u}]");
    fail_each_allocation(change_the_base_set, "fixtures/builtin/crawler.json");
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char *text = read_text_file(paths[i]);
        fail_each_allocation(seed_report_and_reset, text);
        free(text);
    }
}

static bool play_on_zookeeper(wdsmock *mock, const char *address) {
    wdsmock_options options = {WDSMOCK_OPTIONS_VERSION, .no_builtins = true, .zookeeper = address};
    wdsmock_error error;
    bool ok = wdsmock_start(&mock, &options, &error) == 0 &&
              wdsmock_seed(mock, "a", JSON({"Crawler": "c_1", "Group": "g"}), &error) == 0 &&
                           wdsmock_reset(mock, "a", &error) == 0;
    assert_true(ok || *error.message);
    wdsmock_stop(mock);
    return ok;
}

static void note_warning(void *was_warned, wdsmock_log_level level, const char *line) {
    *(atomic_bool *)was_warned = true;
}

/* The libraries set themselves up at the first try to connect, and turn 0 may stop before that. */
static void wait_until_it_has_tried(const char *address) {
    atomic_bool was_warned = false;
    wdsmock *mock;
    wdsmock_options options = {WDSMOCK_OPTIONS_VERSION, .zookeeper = address, .log = note_warning,
                               .log_context = &was_warned};
    assert_int_equal(wdsmock_start(&mock, &options, NULL), 0);
    while (!was_warned)
        usleep(10000);
    wdsmock_stop(mock);
}

/* The ZooKeeper is away: its port is ours, and nothing listens there. */
static void playing(void **state) {
    struct sockaddr_in port = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int holder = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(holder, (struct sockaddr *)&port, sizeof port), 0);
    getsockname(holder, (struct sockaddr *)&port, &(socklen_t){sizeof port});
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d/root", ntohs(port.sin_port));
    wait_until_it_has_tried(address);
    fail_each_allocation_from_the_start(play_on_zookeeper, address);
    close(holder);
}

static bool use_the_client(wdsmock *mock, const char *format) {
    const char *url = "https://example.com/m";
    wds_client *client;
    wds_status *status = NULL;
    wds_task_list *started = NULL;
    wds_server_config *config = NULL;
    wds_http_header *header = NULL;
    wds_client_options options = {WDS_CLIENT_OPTIONS_VERSION, .xml = *format == 'x',
                                  .tenant = "default"};
    bool ok = wds_client_new(&client, wdsmock_url(mock), &options, NULL) == WDS_OK &&
              wds_task_status(&status, client, &(wds_download_task){"t"}, NULL) == WDS_OK &&
              wds_job_start(&started, client, "job", &url, 1, NULL) == WDS_OK &&
              wds_server_config_parse(&config, "wds://u:p@h/b", NULL) == WDS_OK &&
              wds_http_header_parse(&header, "Name: a; Values: b", NULL) == WDS_OK;
    if (status) {
        assert_string_equal(status->result->request_cookies.items[0]->value, "1");
        assert_contains(status->extra, *format == 'x' ? "{\"B\":\"c\"}]}" : "{\"b\":\"c\"}]}");
    }
    wds_http_header_free(header);
    wds_server_config_free(config);
    wds_task_list_free(started);
    wds_status_free(status);
    wds_client_free(client);
    return ok;
}

/* The argument is the API's number, and then x for XML or j for JSON. */
static bool crawl_and_scrape(wdsmock *mock, const char *mode) {
    wds_client *client;
    wds_download_task task = {.id = "page"};
    wds_task_list *links = NULL;
    wds_string_list *values = NULL;
    wds_client_options options = {WDS_CLIENT_OPTIONS_VERSION, mode[0] - '0', mode[1] == 'x'};
    bool ok = wds_client_new(&client, wdsmock_url(mock), &options, NULL) == WDS_OK &&
              wds_task_crawl(&links, client, &task, "css: a", "href", NULL) == WDS_OK &&
              wds_task_scrape(&values, client, &task, "xpath: //a", NULL, NULL) == WDS_OK;
    if (links) {
        assert_int_equal(links->count, 1);
        assert_string_equal(links->items[0]->url, "https://example.com/next");
        assert_string_equal(links->items[0]->server->uri, wdsmock_url(mock));
    }
    if (values) {
        assert_int_equal(values->count, 1);
        assert_string_equal(values->items[0], "Next");
    }
    wds_string_list_free(values);
    wds_task_list_free(links);
    wds_client_free(client);
    return ok;
}

static void crawling(void **state) {
    fail_each_allocation(crawl_and_scrape, "1x");
    fail_each_allocation(crawl_and_scrape, "3j");
    fail_each_allocation(crawl_and_scrape, "3x");
}

/* A mirror and a HAR file are loaded, and a job that uses every setting crawls. */
static bool crawl_a_site(wdsmock *mock, const char *unused) {
    static const char config[] = JSON({"StartUrls": ["http://H"], "CrossDomainAccess": "None", "Typo": 1,
        "Restart": {"RestartMode": "FromScratch"}, "Cookies": {"UseCookies": true},
        "Headers": {"DefaultRequestHeaders": [{"Name": "Cookie", "Values": ["a=b"]}]},
        "Proxy": {"UseProxy": true, "Proxies": [{"AvailableHosts": ["x"]}, {}]},
        "CrawlersProtectionBypass": {"CrawlDelays": [{"Host": "h", "Delay": "1"}]}});
    static const char page[] =
        JSON([{"Page": "http://h/", "Content": "<a href=a></a><a href=b></a><a href=//x></a>",
        "Responses": [{"ResponseHeaders": {"Set-Cookie": "c=1"}}]},
        {"Page": "http://h/b", "NeedsCookie": "a", "Responses": [{"DownloadTimeSec": 99}]}]);
    const char *sites[] = {"tests/data/site", "tests/data/login.har"};
    wdsmock_options options = {WDSMOCK_OPTIONS_VERSION, .no_builtins = true, .sites = sites,
                               .site_count = COUNT_OF(sites)};
    bool ok =
        wdsmock_start(&mock, &options, NULL) == 0 && wdsmock_seed(mock, NULL, page, NULL) == 0 &&
        http_code_of(mock, "POST", "/api/v3/jobs/j/start", config) == 200 &&
        http_code_of(mock, "GET", "/api/v1/tasks/5d5079609d86a7a156b89b722d5f75dd/crawl?selector=*",
                     "-") == 200 &&
        http_code_of(mock, "GET", "/_mock/jobs/j", "-") == 200 &&
        http_code_of(mock, "GET", "/_mock/jobs", "-") == 200;
    wdsmock_stop(mock);
    return ok;
}

static void sites(void **state) { fail_each_allocation_from_the_start(crawl_a_site, NULL); }

static void asking(void **state) {
    fail_each_allocation(use_the_client, "json");
    fail_each_allocation(use_the_client, "xml");
}

/* Each line is a method, a path and a body. */
static bool send_requests(wdsmock *mock, const char *lines) {
    char method[8], path[64], body[128];
    bool ok = true;
    for (int length; ok && sscanf(lines, "%7s %63s %127s%n", method, path, body, &length) == 3;
         lines += length)
        ok = http_code_of(mock, method, path, body) / 100 == 2;
    return ok;
}

static bool read_the_journal(wdsmock *mock, const char *body) {
    wdsmock_request_list *requests = NULL;
    wdsmock_findings *warnings = NULL;
    bool ok = http_code_of(mock, "GET", "/ready", "-") == 200 &&
              http_code_of(mock, "POST", "/api/v1/jobs/start?token=hush", body) == 400 &&
              wdsmock_requests(&requests, mock, NULL, NULL) == 0 &&
              wdsmock_warnings(&warnings, mock, NULL, NULL) == 0;
    if (ok)
        assert_int_equal(requests->count + requests->dropped, 2);
    for (size_t i = 0; requests && i < requests->count; i++)
        assert_false(requests->items[i]->body && strstr(requests->items[i]->body, "hush"));
    wdsmock_request_list_free(requests);
    wdsmock_findings_free(warnings);
    return ok;
}

static void journalling(void **state) {
    fail_each_allocation(read_the_journal, JSON({"Cookie": "a=hush"}));
}

static void controlling(void **state) {
    fail_each_allocation(
        send_requests,
        "GET /_mock/tasks?q=t - GET /_mock/tasks/t - GET /_mock/report - "
        "POST /_mock/clock {\"Frozen\":true} GET /_mock/requests - DELETE /_mock/tasks/t -");
    fail_each_allocation(send_requests, "GET /t/a/ready - POST /t/a/_mock/failure boom GET "
                                        "/_mock/fixtures - GET /_mock/inspect/fixture?id=t -");
    fail_each_allocation(
        send_requests,
        "PUT /smoothcrawler/node/d/task {\"running_content\":[{\"task_id\":0,\"url\":\"u\"}]}");
    fail_each_allocation(send_requests,
                         "POST /_mock/crawlers/c/takeover {\"By\":\"b\"} "
                         "GET /smoothcrawler/node/b/task - GET /smoothcrawler/node/b/task - "
                         "GET /api/v2/tasks/b.0/info - GET /smoothcrawler/node/b/task -");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(starting),    cmocka_unit_test(seeding),
                                       cmocka_unit_test(asking),      cmocka_unit_test(crawling),
                                       cmocka_unit_test(sites),       cmocka_unit_test(controlling),
                                       cmocka_unit_test(journalling), cmocka_unit_test(playing)};
    return cmocka_run_group_tests(tests, hook_libraries, NULL);
}
