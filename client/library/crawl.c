/* Crawling and scraping a task's page. */
#include "client/library/calls.h"

#include "client/library/routes.h"
#include "contract/errors.h"

typedef struct http_request page_route(wds_client *client, const wds_server_config *server,
                                       const char *id, const struct selection *selection);

/* Leaves a reply of 200 in client->reply, if the task can be asked about and the texts can be sent.
 */
static wds_error_kind ask(page_route *route, wds_client *client, const wds_download_task *task,
                          const char *selector, const char *attribute, wds_error *error) {
    struct selection selection = {.selector = selector,
                                  .attribute = attribute && *attribute ? attribute : NULL};
    wds_error_kind kind = call_check_task(task, error);
    if (kind != WDS_OK)
        return kind;
    if (!call_can_send(selector))
        return error_set(error, WDS_ERROR_ARGUMENT,
                         "a selector must be UTF-8 without control characters, and not empty");
    if (selection.attribute && !call_can_send(attribute))
        return error_set(error, WDS_ERROR_ARGUMENT,
                         "an attribute's name must be UTF-8 without control characters");
    return transport_fetch(
        client, route(client, call_server_of(client, task), task->id, &selection), error);
}

wds_error_kind wds_task_crawl(wds_task_list **out, wds_client *client,
                              const wds_download_task *task, const char *selector,
                              const char *attribute, wds_error *error) {
    *out = NULL;
    if (!task)
        return error_clear(error);
    wds_error_kind kind = ask(route_crawl, client, task, selector, attribute, error);
    if (kind != WDS_OK)
        return kind;
    return call_read_tasks(out, client, call_server_of(client, task), NULL, error);
}

/* v3 answers with named results. As in the vendor's client, a missing name means no match. */
static bool read_sole_result(struct reader *reader, struct span body, wds_string_list *values) {
    struct list results = {0};
    if (!message_read(reader, body, &fields_of_scrape_result, true, &results))
        return false;
    for (size_t i = 0; i < results.count; i++) {
        const struct scrape_result *result = results.items[i];
        if (strcmp(result->name, SOLE_SCRAPE_NAME) == 0) {
            *values = result->values;
            return true;
        }
    }
    values->items = arena_array(reader->arena, 0, sizeof *values->items);
    if (!values->items)
        return FAIL_NO_MEMORY(reader->diag);
    return true;
}

static wds_error_kind read_values(wds_string_list **out, wds_client *client, wds_error *error) {
    wds_string_list *values = arena_owner_new(sizeof *values);
    if (!values)
        return error_no_memory(error);
    struct diagnostics diag = {0};
    struct reader reader = {.arena = arena_of_owner(values), .diag = &diag, .mode = READ_MESSAGE};
    struct span body = transport_reply_body(client);
    bool ok;
    if (client->api == WDS_API_V3)
        ok = read_sole_result(&reader, body, values);
    else
        ok = message_read(&reader, body, NULL, true, values);
    if (!ok) {
        arena_owner_free(values);
        return call_bad_reply(client, &diag, error);
    }
    *out = values;
    return WDS_OK;
}

wds_error_kind wds_task_scrape(wds_string_list **out, wds_client *client,
                               const wds_download_task *task, const char *selector,
                               const char *attribute, wds_error *error) {
    *out = NULL;
    if (!task)
        return error_clear(error);
    wds_error_kind kind = ask(route_scrape, client, task, selector, attribute, error);
    if (kind != WDS_OK)
        return kind;
    return read_values(out, client, error);
}

void wds_string_list_free(wds_string_list *values) { arena_owner_free(values); }
