/* libwdsmock as a guest in someone else's process. */
#include "tests/support/testing.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* A thread that was joined may stay listed for a moment. */
static void assert_threads(int expected) {
    for (int tries = 0; tries < 5000 && count_entries("/proc/self/task") > expected; tries++)
        usleep(1000);
    assert_true(count_entries("/proc/self/task") <= expected);
}

static void cycle(void) {
    wdsmock *mock;
    assert_int_equal(wdsmock_start(&mock, NULL, NULL), 0);
    wds_client *client = client_of(mock, WDS_API_V3, false);
    assert_string_equal(poll_state(client, "lifecycle"), "Created");
    wdsmock_stop(mock); /* with the connection still open */
    wds_client_free(client);
}

static void many_cycles_leak_nothing(void **state) {
    enum { CYCLES = 200 };
    for (int i = 0; i < 20; i++)
        cycle();
    int descriptors = count_entries("/proc/self/fd"), threads = count_entries("/proc/self/task");
    size_t in_use = heap_in_use();
    for (int i = 0; i < CYCLES; i++)
        cycle();
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    assert_threads(threads);
    assert_true(heap_in_use() < in_use + 16 * CYCLES); /* less than malloc's least, a cycle */
}

static void a_failed_start_leaves_nothing(void **state) {
    const char *missing = "no/such/file";
    const wdsmock_options cases[] = {
        {WDSMOCK_OPTIONS_VERSION, .port = wdsmock_port(*state)},
        {WDSMOCK_OPTIONS_VERSION, .fixtures = &missing, .fixture_count = 1},
        {WDSMOCK_OPTIONS_VERSION, .db = missing},
        {WDSMOCK_OPTIONS_VERSION, .tls_cert = "LICENSE", .tls_key = "LICENSE"},
        {WDSMOCK_OPTIONS_VERSION - 1},
        {0},
    };
    int descriptors = count_entries("/proc/self/fd");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wdsmock *mock;
        wdsmock_error error;
        assert_int_equal(wdsmock_start(&mock, &cases[i], &error), -1);
        assert_null(mock);
        assert_string_not_equal(error.message, "");
        assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    }
}

enum { WORKERS = 8, ROUNDS = 50 };

struct worker {
    wdsmock *mock;
    char tenant[16];
    int good_rounds;
};

/* cmocka's assertions are for the main thread only. */
static void *work(void *context) {
    struct worker *worker = context;
    wds_client *client;
    wds_client_options options = {WDS_CLIENT_OPTIONS_VERSION, .tenant = worker->tenant};
    wds_wait_options hurry = {WDS_WAIT_OPTIONS_VERSION, .first_pause_sec = 1e-6};
    wds_client_new(&client, wdsmock_url(worker->mock), &options, NULL);
    for (int i = 0; i < ROUNDS; i++) {
        wds_status *status = NULL;
        wdsmock_findings *findings = NULL;
        worker->good_rounds +=
            wdsmock_seed(worker->mock, worker->tenant,
                         JSON({"Id": "t", "Steps": [10, 11, 0]}), NULL) == 0 &&
                              wdsmock_advance(worker->mock, worker->tenant, 1, NULL) == 0 &&
                              wds_task_wait(&status, client, &(wds_download_task){"t"}, &hurry,
                                            NULL) == WDS_OK &&
                              wdsmock_polls(worker->mock, worker->tenant, "t") == 3 &&
                              wdsmock_report(&findings, worker->mock, worker->tenant, NULL) == 0 &&
                              findings->count == 0 &&
                              wdsmock_reset(worker->mock, worker->tenant, NULL) == 0;
        wdsmock_findings_free(findings);
        wds_status_free(status);
    }
    wds_client_free(client);
    return NULL;
}

static void two_instances_serve_many_threads(void **state) {
    wdsmock *mocks[2] = {*state};
    struct worker workers[WORKERS];
    pthread_t threads[WORKERS];
    assert_int_equal(wdsmock_start(&mocks[1], NULL, NULL), 0);
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = (struct worker){mocks[i % 2]};
        snprintf(workers[i].tenant, sizeof workers[i].tenant, "%d", i / 2); /* the same in both */
        pthread_create(&threads[i], NULL, work, &workers[i]);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    wdsmock_stop(mocks[1]);
    for (int i = 0; i < WORKERS; i++)
        assert_int_equal(workers[i].good_rounds, ROUNDS);
}

static void signals_and_limits_are_left_alone(void **state) {
    struct rlimit before, low, after;
    struct sigaction action;
    sigset_t blocked;
    getrlimit(RLIMIT_NOFILE, &before);
    low = (struct rlimit){256, before.rlim_max};
    setrlimit(RLIMIT_NOFILE, &low);
    signal(SIGPIPE, SIG_DFL);
    cycle();
    getrlimit(RLIMIT_NOFILE, &after);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_int_equal(after.rlim_cur, 256);
    sigaction(SIGPIPE, NULL, &action);
    assert_ptr_equal(action.sa_handler, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert_false(sigismember(&blocked, SIGPIPE) || sigismember(&blocked, SIGTERM));
}

/* Turkish has a decimal comma, and its own rules for the case of I. tests.mk builds the locale. */
static void the_hosts_locale_changes_nothing(void **state) {
    assert_non_null(getenv("TEST_LOCALES"));
    setenv("LOCPATH", getenv("TEST_LOCALES"), 1); /* only here: with it, glibc's newlocale leaks */
    assert_non_null(setlocale(LC_ALL, "tr_TR.ISO-8859-9"));
    assert_int_not_equal(tolower('I'), 'i');
    unsetenv("LOCPATH");
    seed(*state, JSON({"id": "t", "state": "inprogress", "Attempts": [{"WAITTIMESEC": 1.5e-9}]}));
    for (int xml = 0; xml < 2; xml++) {
        wds_client *client = client_of(*state, WDS_API_V3, xml);
        wds_status *status = status_of(client, "t");
        assert_true(status->intermed_results.items[0]->wait_time_sec == 1.5e-9);
        wds_status_free(status);
        wds_client_free(client);
    }
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_ALL, "C");
}

static void the_report_outlives_the_instance(void **state) {
    wdsmock *mock;
    wdsmock_findings *own, *all;
    assert_int_equal(
        wdsmock_start(&mock, &(wdsmock_options){WDSMOCK_OPTIONS_VERSION, .keep_findings = true},
                      NULL),
        0);
    assert_int_equal(
        wdsmock_seed(mock, "a", JSON({"Id": "t", "State": 0, "Expect": {"MinPolls": 1}}), NULL), 0);
    assert_int_equal(wdsmock_reset(mock, "a", NULL), 0);
    assert_int_equal(wdsmock_report(&own, mock, "a", NULL), 0);
    assert_int_equal(wdsmock_report_all(&all, mock, NULL), 0);
    wdsmock_stop(mock);
    assert_int_equal(own->count, 0);
    assert_int_equal(all->count, 1);
    assert_string_equal(all->items[0]->rule, "expectation");
    assert_string_equal(all->items[0]->tenant, "a");
    assert_string_equal(all->items[0]->task, "t");
    wdsmock_findings_free(own);
    wdsmock_findings_free(all);
}

static bool serves_the_site(const wdsmock_options *options) {
    const char *url = "http://h/a";
    wdsmock *mock;
    wds_task_list *tasks;
    wds_string_list *values;
    assert_int_equal(wdsmock_start(&mock, options, NULL), 0);
    wds_client *client = client_of(mock, WDS_API_V1, false);
    assert_int_equal(wds_job_start(&tasks, client, "j", &url, 1, NULL), WDS_OK);
    assert_int_equal(wds_task_scrape(&values, client, tasks->items[0], "css: h1", NULL, NULL),
                     WDS_OK);
    bool has_heading = values->count == 1 && strcmp(values->items[0], "Café") == 0;
    wds_string_list_free(values);
    wds_task_list_free(tasks);
    wds_client_free(client);
    wdsmock_stop(mock);
    return has_heading;
}

static void sites_are_read(void **state) {
    const char *site = "tests/data/site";
    wdsmock_options options = {WDSMOCK_OPTIONS_VERSION, .sites = &site, .site_count = 1};
    assert_true(serves_the_site(&options));
}

static volatile sig_atomic_t disturbances;

static void count_signal(int number) { disturbances++; }

static void count_fork(void) { disturbances++; }

static void a_parser_that_crashes_is_hidden_from_the_host(void **state) {
    wdsmock *mock;
    wds_string_list *values;
    wds_error error = {0};
    int ends[2], status;
    signal(SIGCHLD, count_signal);
    signal(SIGABRT, count_signal);
    pthread_atfork(count_fork, NULL, NULL);
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    assert_int_equal(wdsmock_start(&mock, NULL, NULL), 0);
    seed(mock,
         JSON([{"Id": "bad", "State": "Handled", "Content": "<table><math><mi><![CDATA[1]]>2"},
                     {"Id": "good", "State": "Handled", "Content": "<p>1"}]));
    wds_client *client = client_of(mock, WDS_API_V3, false);
    wds_task_scrape(&values, client, &(wds_download_task){"bad"}, "css: p", NULL, &error);
    assert_int_equal(error.http_code, 422);
    assert_int_equal(
        wds_task_scrape(&values, client, &(wds_download_task){"good"}, "css: p", NULL, NULL),
        WDS_OK);
    assert_string_equal(values->items[0], "1");

    /* A parser is running now. It is not the host's child, and holds none of its files. */
    assert_int_equal(waitpid(-1, &status, WNOHANG), -1);
    close(ends[1]);
    assert_int_equal(read(ends[0], &status, 1), 0);
    close(ends[0]);
    wds_string_list_free(values);
    wds_client_free(client);
    wdsmock_stop(mock);
    assert_int_equal(waitpid(-1, &status, WNOHANG | __WALL), -1);
    assert_int_equal(disturbances, 0);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGABRT, SIG_DFL);
}

static void a_forked_child_leaves_the_parents_server_alone(void **state) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        wdsmock_error error;
        wdsmock_reset(*state, NULL, &error);
        wdsmock_stop(*state);
        _exit(strstr(error.message, "forked child") ? 0 : 1);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(http_code_of(*state, "GET", "/_mock/tasks", ""), 200);
}

static void every_tenant_is_reset_at_once(void **state) {
    const char *tenants[] = {NULL, "a", "b"};
    for (size_t i = 0; i < COUNT_OF(tenants); i++)
        assert_int_equal(wdsmock_seed(*state, tenants[i], JSON({"Id": "t", "State": 0}), NULL), 0);
    assert_int_equal(wdsmock_reset_all(*state, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(tenants); i++)
        assert_int_equal(wdsmock_polls(*state, tenants[i], "t"), -1);
}

static void allowed_hosts_are_copied(void **state) {
    char host[] = "mock.example.org";
    const char *hosts[] = {host};
    wdsmock *mock;
    wdsmock_options options = {WDSMOCK_OPTIONS_VERSION, .allowed_hosts = hosts,
                               .allowed_host_count = 1};
    assert_int_equal(wdsmock_start(&mock, &options, NULL), 0);
    host[0] = '?';
    assert_int_equal(http_code_of(mock, "GET", "http://mock.example.org/_mock/clock", ""), 200);
    assert_int_equal(http_code_of(mock, "GET", "http://other.example.org/_mock/clock", ""), 403);
    wdsmock_stop(mock);
}

static void a_bad_zookeeper_is_refused(void **state) {
    wdsmock *mock;
    wdsmock_error error;
    wdsmock_options options = {WDSMOCK_OPTIONS_VERSION, .zookeeper = "127.0.0.1:port"};
    assert_int_equal(wdsmock_start(&mock, &options, &error), -1);
    assert_non_null(strstr(error.message, "is not a ZooKeeper address"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_cycles_leak_nothing),
        MOCK_TEST(a_failed_start_leaves_nothing),
        MOCK_TEST(two_instances_serve_many_threads),
        cmocka_unit_test(signals_and_limits_are_left_alone),
        MOCK_TEST(the_hosts_locale_changes_nothing),
        cmocka_unit_test(the_report_outlives_the_instance),
        cmocka_unit_test(sites_are_read),
        cmocka_unit_test(allowed_hosts_are_copied),
        cmocka_unit_test(a_bad_zookeeper_is_refused),
        cmocka_unit_test(a_parser_that_crashes_is_hidden_from_the_host),
        MOCK_TEST(a_forked_child_leaves_the_parents_server_alone),
        MOCK_TEST(every_tenant_is_reset_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
