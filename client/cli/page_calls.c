#include "client/cli/page_calls.h"

#include "client/library/routes.h"
#include "util/text/url.h"

/* A real server downloads each link that is crawled, so this asks for only a few. */
static const struct selection first_links = {.selector = "xpath: (//a[@href])[position() <= 3]"};

static const struct selection title = {.name = "Title", .selector = "css: title"};
static const struct selection links = {.name = "Links", .selector = "css: a", .attribute = "href"};
static const struct selection missing = {.name = "Missing", .selector = "css: no-such-element"};

static struct http_request crawl_request(wds_client *client, const char *id) {
    return route_crawl(client, &client->server, id, &first_links);
}

static struct http_request scrape_request(wds_client *client, const char *id) {
    return route_scrape(client, &client->server, id, &title);
}

static struct http_request scrape_multiple_request(wds_client *client, const char *id) {
    const void *selections[] = {&title, &links, &missing};
    struct list list = {selections, COUNT_OF(selections)};
    return route_scrape_multiple(client, &client->server, id, list);
}

static void read_crawl(struct checker *checker, struct diagnostics *diag) {
    wds_task_list tasks = {0};
    if (!checker_read_reply(checker, &fields_of_task, true, &tasks, diag))
        return;
    for (size_t i = 0; i < tasks.count; i++) {
        const char *text = tasks.items[i]->url;
        struct url url = url_split(text);
        if (!url.scheme.length || !url.host.length)
            FAIL(diag, "$[%zu].Url: expected an absolute URL, got \"%.200s\"", i, text);
    }
}

/* The one result with this name; or NULL, after reporting that there are none or several. */
static const struct scrape_result *require_result(struct list results, const char *name,
                                                  struct diagnostics *diag) {
    const struct scrape_result *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < results.count; i++) {
        const struct scrape_result *result = results.items[i];
        if (strcmp(result->name, name) == 0) {
            found = result;
            count++;
        }
    }
    if (count == 1)
        return found;
    FAIL(diag, "expected 1 result named %s, got %zu", name, count);
    return NULL;
}

static void read_scrape(struct checker *checker, struct diagnostics *diag) {
    struct list items = {0};
    if (checker->client->api != WDS_API_V3)
        checker_read_reply(checker, NULL, true, &items, diag);
    else if (checker_read_reply(checker, &fields_of_scrape_result, true, &items, diag))
        require_result(items, SOLE_SCRAPE_NAME, diag);
}

static void read_scrape_multiple(struct checker *checker, struct diagnostics *diag) {
    struct list results = {0};
    if (!checker_read_reply(checker, &fields_of_scrape_result, true, &results, diag))
        return;
    require_result(results, title.name, diag);
    require_result(results, links.name, diag);
    const struct scrape_result *unmatched = require_result(results, missing.name, diag);
    if (unmatched && unmatched->values.count)
        FAIL(diag, "the result named %s has values, but its selector matches nothing",
             missing.name);
}

const struct page_call page_calls[PAGE_CALL_COUNT] = {
    {"crawl", crawl_request, read_crawl},
    {"scrape", scrape_request, read_scrape},
    {"scrape-multiple", scrape_multiple_request, read_scrape_multiple},
};
