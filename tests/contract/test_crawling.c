/* libwdsclient crawls and scrapes, in every API generation and format. */
#include "tests/support/testing.h"

#define HOME "https://site.test/"
#define SHOP "https://shop.wdsmock.test/"

static const char site[] = JSON([
    {"Page": "https://site.test/",
     "Content": "<h1 id=top>Salt &amp; café</h1><p></p><a href=a title='x&y=1+2'>A</a><a href='/b?p=1&q=2'>B</a>"},
    {"Page": "https://site.test/a", "Content": "<h1>Page A</h1>"}]);

static void in_every_mode(wdsmock *mock, void (*check)(wds_client *client)) {
    for (wds_api api = WDS_API_V1; api <= WDS_API_V3; api++) {
        for (int xml = 0; xml <= 1; xml++) {
            assert_int_equal(wdsmock_reset(mock, NULL, NULL), 0);
            seed(mock, site);
            wds_client *client = client_of(mock, api, xml);
            check(client);
            wds_client_free(client);
        }
    }
}

static wds_task_list *start(wds_client *client, const char *job, const char *url) {
    wds_task_list *tasks;
    wds_error error;
    wds_job_start(&tasks, client, job, &url, 1, &error);
    assert_string_equal(error.message, "");
    return tasks;
}

static wds_task_list *crawl(wds_client *client, const wds_download_task *task, const char *selector,
                            const char *attribute) {
    wds_task_list *tasks;
    wds_error error;
    wds_task_crawl(&tasks, client, task, selector, attribute, &error);
    assert_string_equal(error.message, "");
    assert_non_null(tasks->items);
    return tasks;
}

/* Each value, with a | after it. The text lasts until the next call. */
static const char *scrape(wds_client *client, const wds_download_task *task, const char *selector,
                          const char *attribute) {
    static char joined[256];
    wds_string_list *values;
    wds_error error;
    wds_task_scrape(&values, client, task, selector, attribute, &error);
    assert_string_equal(error.message, "");
    assert_non_null(values->items);
    size_t used = 0;
    joined[0] = '\0';
    for (size_t i = 0; i < values->count && used < sizeof joined; i++)
        used += snprintf(joined + used, sizeof joined - used, "%s|", values->items[i]);
    wds_string_list_free(values);
    return joined;
}

/* Both calls must give this kind of error, and no result. Returns the scrape's error. */
static wds_error both_fail(wds_client *client, const wds_download_task *task, const char *selector,
                           const char *attribute, wds_error_kind kind) {
    wds_task_list *tasks = &(wds_task_list){0};
    wds_string_list *values = &(wds_string_list){0};
    wds_error error;
    assert_int_equal(wds_task_crawl(&tasks, client, task, selector, attribute, NULL), kind);
    assert_int_equal(wds_task_scrape(&values, client, task, selector, attribute, &error), kind);
    assert_int_equal(error.kind, kind);
    assert_null(tasks);
    assert_null(values);
    return error;
}

static void check_crawl(wds_client *client) {
    wds_task_list *home = start(client, "job", HOME);
    wds_task_list *links = crawl(client, home->items[0], "css: a", NULL);
    wds_task_list *none = crawl(client, home->items[0], "css: nav a", NULL);
    wds_task_list_free(home);
    assert_int_equal(none->count, 0);
    assert_int_equal(links->count, 2);
    assert_string_equal(links->items[0]->url, HOME "a");
    assert_string_equal(links->items[1]->url, HOME "b?p=1&q=2");
    assert_int_equal(wds_download_task_validate(links->items[1], NULL), WDS_OK);
    assert_string_equal(scrape(client, links->items[0], "css: h1", NULL), "Page A|");
    wds_task_list_free(none);
    wds_task_list_free(links);
}

static void a_crawl_gives_tasks_that_can_be_scraped(void **state) {
    in_every_mode(*state, check_crawl);
}

static void check_scrape(wds_client *client) {
    static const char *const cases[][3] = {
        {"css: #top", NULL, "Salt & café|"},
        {"css: a + a", "", "B|"},
        {"css: [title=\"x&y=1+2\"]", "href", "a|"},
        {"xpath: //h1[contains(., 'é') and 1 < 2]", "id", "top|"},
        {"css: a", "val", "A|B|"},
        {"css: p", NULL, "|"},
        {"css: [title='%41']", NULL, ""},
    };
    wds_task_list *home = start(client, "job", HOME);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(scrape(client, home->items[0], cases[i][0], cases[i][1]), cases[i][2]);
    wds_task_list_free(home);
}

static void a_selector_arrives_whole(void **state) { in_every_mode(*state, check_scrape); }

static void check_errors(wds_client *client) {
    static const struct {
        const char *id, *selector;
        int code;
    } cases[] = {{"handled", "css: a[", 400},
                 {"access-denied-for-robots", "*", 403},
                 {"deleted", "*", 404},
                 {"no-such-task", "*", 404},
                 {"handled", "*", 422}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wds_download_task task = {.id = cases[i].id};
        wds_error error = both_fail(client, &task, cases[i].selector, NULL, WDS_ERROR_HTTP);
        assert_int_equal(error.http_code, cases[i].code);
        assert_string_not_equal(error.body, "");
    }
}

static void an_error_is_never_data(void **state) { in_every_mode(*state, check_errors); }

static void some_tasks_and_selectors_send_nothing(void **state) {
    seed(*state, JSON({"Id": "t", "Steps": ["Created", "Deleted"]}));
    wds_client *client = client_of(*state, WDS_API_V3, false);
    wds_download_task task = {.id = "t"};
    wds_download_task failed = {.id = "t", .error = "it failed"};
    wds_download_task lost = {.id = "t", .server = &(wds_server_config){0}};
    both_fail(client, NULL, "*", NULL, WDS_OK);
    assert_string_equal(both_fail(client, &failed, "*", NULL, WDS_ERROR_TASK).message, "it failed");
    both_fail(client, &(wds_download_task){0}, "*", NULL, WDS_ERROR_ARGUMENT);
    both_fail(client, &lost, "*", NULL, WDS_ERROR_ARGUMENT);
    both_fail(client, &task, NULL, NULL, WDS_ERROR_ARGUMENT);
    both_fail(client, &task, "", NULL, WDS_ERROR_ARGUMENT);
    both_fail(client, &task, "css: \x01", NULL, WDS_ERROR_ARGUMENT);
    both_fail(client, &task, "*", "caf\xe9", WDS_ERROR_ARGUMENT);
    assert_string_equal(poll_state(client, "t"), "Created");
    wds_client_free(client);
}

static void children_inherit_their_parents_own_server(void **state) {
    wdsmock *other;
    assert_int_equal(wdsmock_start(&other, NULL, NULL), 0);
    seed(other, site);
    wds_client *other_client = client_of(other, WDS_API_V3, false);
    wds_task_list *home = start(other_client, "job", HOME);
    wds_client_free(other_client);

    wds_client *client = client_of(*state, WDS_API_V3, false);
    wds_task_list *links = crawl(client, home->items[0], "*", NULL);
    wds_task_list_free(home);
    assert_string_equal(links->items[0]->server->uri, wdsmock_url(other));
    assert_string_equal(scrape(client, links->items[0], "css: h1", NULL), "Page A|");
    wds_task_list_free(links);
    wds_client_free(client);
    wdsmock_stop(other);
}

static void a_slow_task_is_waited_for(void **state) {
    seed(*state,
         JSON({"Id": "slow", "Steps": [{"State": "InProgress", "Polls": 22},
                       {"State": "Handled", "Attempts": [200], "Content": "<h1>At last</h1>"}]}));
    wds_client *client = client_of(*state, WDS_API_V3, true);
    assert_string_equal(scrape(client, &(wds_download_task){"slow"}, "css: h1", NULL), "At last|");
    wds_client_free(client);
}

static void a_task_that_never_ends_times_out(void **state) {
    wds_client *client;
    wds_client_options options = {WDS_CLIENT_OPTIONS_VERSION, .timeout_sec = 0.2};
    assert_int_equal(wds_client_new(&client, wdsmock_url(*state), &options, NULL), WDS_OK);
    both_fail(client, &(wds_download_task){"in-progress"}, "*", NULL, WDS_ERROR_TIMEOUT);
    wds_client_free(client);
}

enum { CATALOGUE_SIZE = 1024 };

/* Appends a line for each product that the selector finds on the page: its name and price. */
static void add_products(char catalogue[CATALOGUE_SIZE], wds_client *client,
                         const wds_download_task *page, const char *selector,
                         const char *attribute) {
    wds_task_list *products = crawl(client, page, selector, attribute);
    for (size_t i = 0; i < products->count; i++) {
        size_t used = strlen(catalogue);
        snprintf(catalogue + used, CATALOGUE_SIZE - used, "%s\n",
                 scrape(client, products->items[i], "css: h1, .price", NULL));
    }
    wds_task_list_free(products);
}

/* The products of each list page that the selector leads to, and of the pages after it. */
static void add_list_pages(char catalogue[CATALOGUE_SIZE], wds_client *client,
                           const wds_download_task *from, const char *selector) {
    wds_task_list *pages = crawl(client, from, selector, NULL);
    for (size_t i = 0; i < pages->count; i++) {
        add_products(catalogue, client, pages->items[i], "css: .product > a", NULL);
        add_list_pages(catalogue, client, pages->items[i], "css: .pages a[rel=next]");
    }
    wds_task_list_free(pages);
}

static void check_shop(wds_client *client) {
    char by_paging[CATALOGUE_SIZE] = "";
    wds_task_list *home = start(client, "paging", SHOP);
    add_list_pages(by_paging, client, home->items[0], "css: .categories a");
    wds_task_list_free(home);

    char by_sitemap[CATALOGUE_SIZE] = "";
    wds_task_list *sitemap = start(client, "sitemap", SHOP "sitemap.xml");
    add_products(by_sitemap, client, sitemap->items[0], "xpath: //*[local-name()='loc']", "val");
    wds_task_list_free(sitemap);

    assert_string_equal(by_paging, by_sitemap);
    assert_string_equal(by_paging, "Brass lamp|49.00|\n"
                                   "Desk lamp|24.50|\n"
                                   "Floor lamp|89.00|\n"
                                   "Paper lantern|9.90|\n"
                                   "Reading light|19.00|\n"
                                   "Salt & pepper set|14.00|\n"
                                   "Café table|120.00|\n"
                                   "Teapot|18.75|\n");
}

static void paging_and_the_sitemap_give_the_same_products(void **state) {
    in_every_mode(*state, check_shop);
}

static void an_instant_server_has_a_page_at_the_first_poll(void **state) {
    wdsmock *mock;
    wdsmock_options options = {WDSMOCK_OPTIONS_VERSION, .instant = true};
    assert_int_equal(wdsmock_start(&mock, &options, NULL), 0);
    wds_client *client = client_of(mock, WDS_API_V3, false);
    wds_task_list *tasks = start(client, "job", SHOP);
    assert_string_equal(poll_state(client, tasks->items[0]->id), "Handled");
    wds_task_list_free(tasks);
    wds_client_free(client);
    wdsmock_stop(mock);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MOCK_TEST(a_crawl_gives_tasks_that_can_be_scraped),
        MOCK_TEST(a_selector_arrives_whole),
        MOCK_TEST(an_error_is_never_data),
        MOCK_TEST(some_tasks_and_selectors_send_nothing),
        MOCK_TEST(children_inherit_their_parents_own_server),
        MOCK_TEST(a_slow_task_is_waited_for),
        MOCK_TEST(a_task_that_never_ends_times_out),
        MOCK_TEST(paging_and_the_sitemap_give_the_same_products),
        cmocka_unit_test(an_instant_server_has_a_page_at_the_first_poll),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
