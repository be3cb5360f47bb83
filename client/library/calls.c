#include "client/library/client.h"

#include "contract/errors.h"
#include "contract/text/forms.h"
#include "util/json/parse.h"
#include "util/text/unicode.h"

#include <math.h>

static bool set_up(wds_client *client, const char *server, const wds_client_options *options,
                   struct diagnostics *diag) {
    struct arena *arena = arena_of_owner(client);
    if (options->version != WDS_CLIENT_OPTIONS_VERSION)
        return FAIL(diag,
                    "the options have version %u; initialize them with WDS_CLIENT_OPTIONS_INIT",
                    options->version);
    if ((unsigned)options->api > WDS_API_V3 || !(options->timeout_sec >= 0))
        return FAIL(diag, "the options have an unknown api or a negative timeout");
    if (options->tenant && (!*options->tenant || !unicode_is_printable(options->tenant)))
        return FAIL(diag,
                    "a tenant's name must be UTF-8 without control characters, and not empty");
    client->api = options->api ? options->api : WDS_API_V3;
    client->format = options->xml ? WIRE_XML : WIRE_JSON;
    client->timeout_sec = options->timeout_sec > 0 ? options->timeout_sec : DEFAULT_CALL_SEC;
    client->tenant = arena_text(arena, options->tenant);
    client->cacert = arena_text(arena, options->cacert);
    if (!text_read_server(&client->server, arena, server, true, diag))
        return false;
    if (arena->failed || !transport_open(client))
        return FAIL_NO_MEMORY(diag);
    return true;
}

wds_error_kind wds_client_new(wds_client **out, const char *server,
                              const wds_client_options *options, wds_error *error) {
    static const wds_client_options defaults = WDS_CLIENT_OPTIONS_INIT;
    struct diagnostics diag = {0};
    *out = arena_owner_new(sizeof **out);
    if (!*out)
        return error_no_memory(error);
    if (set_up(*out, server, options ? options : &defaults, &diag))
        return error_clear(error);
    wds_client_free(*out);
    *out = NULL;
    return error_from_diagnostics(error, WDS_ERROR_ARGUMENT, &diag);
}

void wds_client_free(wds_client *client) {
    if (client)
        transport_close(client);
    arena_owner_free(client);
}

wds_error_kind wds_server_ready(wds_client *client, wds_error *error) {
    return transport_fetch(client, route_ready(client), error);
}

/* What `diag` found wrong with client->reply, as an error. */
static wds_error_kind bad_reply(const wds_client *client, const struct diagnostics *diag,
                                wds_error *error) {
    if (diag->cause == CAUSE_MEMORY)
        return error_no_memory(error);
    error_set(error, WDS_ERROR_REPLY, "the reply breaks the contract: %s", diag->first);
    return transport_describe_reply(client, WDS_ERROR_REPLY, error);
}

/* The message of the reply's Error member; NULL if that is absent, null or empty. */
static const char *error_in_reply(const json_t *tree) {
    const json_t *member = parse_find_member(tree, "Error");
    if (is_absent(member))
        return NULL;
    if (!json_is_string(member))
        return "the reply has an Error field";
    return json_string_length(member) ? json_string_value(member) : NULL;
}

wds_error_kind call_read_status(wds_status **out, wds_client *client, wds_error *error) {
    wds_status *status = arena_owner_new(sizeof *status);
    *out = NULL;
    if (!status)
        return error_no_memory(error);
    struct diagnostics diag = {0};
    struct reader reader = {.arena = arena_of_owner(status), .diag = &diag, .mode = READ_MESSAGE};
    json_t *tree = message_parse(&reader, transport_reply_body(client), &fields_of_status, false);
    const char *task_error = error_in_reply(tree);
    wds_error_kind kind;
    if (task_error) {
        error_set(error, WDS_ERROR_TASK, "%s", task_error);
        kind = transport_describe_reply(client, WDS_ERROR_TASK, error);
    } else if (!read_gather_extras(tree, &fields_of_status, READ_MESSAGE, (struct strings){0})) {
        kind = error_no_memory(error);
    } else if (!tree || !read_record(&reader, tree, &fields_of_status, status) || diag.count) {
        kind = bad_reply(client, &diag, error);
    } else {
        kind = error_clear(error);
    }
    json_decref(tree);
    if (kind == WDS_OK)
        *out = status;
    else
        arena_owner_free(status);
    return kind;
}

/* WDS_OK if a request can be made about the task, or if the task is NULL. */
static wds_error_kind check_task(const wds_download_task *task, wds_error *error) {
    if (!task)
        return error_clear(error);
    if (task->error)
        return error_set(error, WDS_ERROR_TASK, "%s", task->error);
    if (!task->id || !*task->id)
        return error_set(error, WDS_ERROR_ARGUMENT, "the task has no Id");
    if (task->server && !task->server->uri)
        return error_set(error, WDS_ERROR_ARGUMENT, "the task has no Uri in its Server");
    return WDS_OK;
}

static const wds_server_config *server_of(const wds_client *client, const wds_download_task *task) {
    return task->server ? task->server : &client->server;
}

/* wds_task_status, ending by `deadline` at the latest. */
static wds_error_kind get_status(wds_status **out, wds_client *client,
                                 const wds_download_task *task, double deadline, wds_error *error) {
    *out = NULL;
    wds_error_kind kind = check_task(task, error);
    if (kind != WDS_OK || !task)
        return kind;
    struct http_request request = route_status(client, server_of(client, task), task->id);
    request.deadline = fmin(request.deadline, deadline);
    kind = transport_fetch(client, request, error);
    if (kind != WDS_OK)
        return kind;
    return call_read_status(out, client, error);
}

wds_error_kind wds_task_status(wds_status **out, wds_client *client, const wds_download_task *task,
                               wds_error *error) {
    return get_status(out, client, task, INFINITY, error);
}

/* Gives each task a copy of the server. With `urls` the list holds ids, one for each URL, and each
 * id is replaced by a task. */
static bool complete_tasks(wds_task_list *tasks, const wds_server_config *server,
                           const wds_string_list *urls, struct diagnostics *diag) {
    struct arena *arena = arena_of_owner(tasks);
    if (urls && tasks->count != urls->count)
        return FAIL(diag, "it has %zu ids for %zu start URLs", tasks->count, urls->count);
    wds_server_config *copy = arena_alloc(arena, sizeof *copy);
    wds_download_task *whole = arena_array(arena, tasks->count, sizeof *whole);
    if (!copy || !whole)
        return FAIL_NO_MEMORY(diag);
    copy->uri = arena_text(arena, server->uri);
    copy->user = arena_text(arena, server->user);
    copy->password = arena_text(arena, server->password);
    for (size_t i = 0; i < tasks->count; i++) {
        if (urls)
            whole[i] = (wds_download_task){.id = (const char *)tasks->items[i],
                                           .url = arena_text(arena, urls->items[i])};
        else
            whole[i] = *tasks->items[i];
        whole[i].server = copy;
        tasks->items[i] = &whole[i];
    }
    if (arena->failed)
        return FAIL_NO_MEMORY(diag);
    return true;
}

/* Reads client->reply as tasks of `server`. With `urls`, the reply has only an id for each URL. */
static wds_error_kind read_tasks(wds_task_list **out, wds_client *client,
                                 const wds_server_config *server, const wds_string_list *urls,
                                 wds_error *error) {
    wds_task_list *tasks = arena_owner_new(sizeof *tasks);
    if (!tasks)
        return error_no_memory(error);
    struct diagnostics diag = {0};
    struct reader reader = {.arena = arena_of_owner(tasks), .diag = &diag, .mode = READ_MESSAGE};
    const struct record_type *item_type = urls ? NULL : &fields_of_task;
    if (!message_read(&reader, transport_reply_body(client), item_type, true, tasks) ||
        !complete_tasks(tasks, server, urls, &diag)) {
        arena_owner_free(tasks);
        return bad_reply(client, &diag, error);
    }
    *out = tasks;
    return WDS_OK;
}

/* Whether the text is not NULL or empty, and both formats can carry it. */
static bool can_send(const char *text) {
    int32_t offender;
    return text && *text && unicode_text_fits_xml(text, strlen(text), &offender);
}

wds_error_kind wds_job_start(wds_task_list **out, wds_client *client, const char *job_name,
                             const char *const *urls, size_t url_count, wds_error *error) {
    struct job_config job = {.job_name = job_name,
                             .start_urls = {.items = (const char **)urls, .count = url_count}};
    bool is_valid = can_send(job_name) && url_count > 0;
    *out = NULL;
    for (size_t i = 0; is_valid && i < url_count; i++)
        is_valid = can_send(urls[i]);
    if (!is_valid)
        return error_set(
            error, WDS_ERROR_ARGUMENT,
            "a job needs a name and at least one URL, each UTF-8 without control characters");
    wds_error_kind kind = transport_fetch(client, route_start(client, &job), error);
    if (kind != WDS_OK)
        return kind;
    bool only_ids = client->api == WDS_API_V3;
    return read_tasks(out, client, &client->server, only_ids ? &job.start_urls : NULL, error);
}

void wds_task_list_free(wds_task_list *tasks) { arena_owner_free(tasks); }

/* Polling a task to its end */

/* A poll with less time than this would only time out, and hide the last real answer. */
#define SHORTEST_POLL_SEC 0.02

bool call_is_worth_retrying(wds_error_kind kind, int http_code) {
    static const int codes[] = {202, 408, 429, 500, 502, 503, 504};
    for (size_t i = 0; kind == WDS_ERROR_HTTP && i < COUNT_OF(codes); i++)
        if (codes[i] == http_code)
            return true;
    return kind == WDS_ERROR_CONNECT || kind == WDS_ERROR_TIMEOUT || kind == WDS_ERROR_TRANSPORT;
}

static double or_default(double value, double by_default) { return value > 0 ? value : by_default; }

static wds_error_kind time_out(const wds_client *client, const wds_error *last, const char *state,
                               wds_error *error) {
    if (last->kind == WDS_OK)
        return error_set(error, WDS_ERROR_TIMEOUT, "timed out; the task is still %s", state);
    error_set(error, WDS_ERROR_TIMEOUT, "timed out%s%s; the last poll failed: %s",
              state ? " with the task " : "", state ? state : "", last->message);
    return transport_describe_reply(client, WDS_ERROR_TIMEOUT, error);
}

wds_error_kind wds_task_wait(wds_status **out, wds_client *client, const wds_download_task *task,
                             const wds_wait_options *options, wds_error *error) {
    static const wds_wait_options defaults = WDS_WAIT_OPTIONS_INIT;
    *out = NULL;
    if (!options)
        options = &defaults;
    if (options->version != WDS_WAIT_OPTIONS_VERSION)
        return error_set(error, WDS_ERROR_ARGUMENT,
                         "the options have version %u; initialize them with WDS_WAIT_OPTIONS_INIT",
                         options->version);
    double deadline = stopwatch_seconds() + or_default(options->timeout_sec, DEFAULT_WAIT_SEC);
    double first_pause = or_default(options->first_pause_sec, 0.05);
    double max_pause = or_default(options->max_pause_sec, 2);
    double pause = first_pause;
    const char *state = NULL; /* the name of the last state seen */
    for (;;) {
        wds_status *status;
        wds_error last;
        wds_error_kind kind = get_status(&status, client, task, deadline, &last);
        if (status && wds_state_name(status->state) != state) {
            state = wds_state_name(status->state);
            pause = first_pause;
            if (options->on_change)
                options->on_change(options->context, status);
        }
        bool is_final = status ? wds_state_is_terminal(status->state)
                               : !call_is_worth_retrying(kind, last.http_code);
        if (is_final) {
            *out = status;
            if (error)
                *error = last;
            return kind;
        }
        wds_status_free(status);
        double left = deadline - stopwatch_seconds() - SHORTEST_POLL_SEC;
        if (left <= 0 || client->reply.retry_after_sec > left)
            return time_out(client, &last, state, error);
        pause = fmin(pause, max_pause);
        transport_sleep(fmax(fmin(pause, left), client->reply.retry_after_sec));
        pause *= 1.5;
    }
}

/* Crawling and scraping a task's page */

typedef struct http_request page_route(wds_client *client, const wds_server_config *server,
                                       const char *id, const struct selection *selection);

/* Leaves a reply of 200 in client->reply, if the task can be asked about and the texts can be sent.
 */
static wds_error_kind ask(page_route *route, wds_client *client, const wds_download_task *task,
                          const char *selector, const char *attribute, wds_error *error) {
    struct selection selection = {.selector = selector,
                                  .attribute = attribute && *attribute ? attribute : NULL};
    wds_error_kind kind = check_task(task, error);
    if (kind != WDS_OK || !task)
        return kind;
    if (!can_send(selector))
        return error_set(error, WDS_ERROR_ARGUMENT,
                         "a selector must be UTF-8 without control characters, and not empty");
    if (selection.attribute && !can_send(attribute))
        return error_set(error, WDS_ERROR_ARGUMENT,
                         "an attribute's name must be UTF-8 without control characters");
    return transport_fetch(client, route(client, server_of(client, task), task->id, &selection),
                           error);
}

wds_error_kind wds_task_crawl(wds_task_list **out, wds_client *client,
                              const wds_download_task *task, const char *selector,
                              const char *attribute, wds_error *error) {
    *out = NULL;
    wds_error_kind kind = ask(route_crawl, client, task, selector, attribute, error);
    if (kind != WDS_OK || !task)
        return kind;
    return read_tasks(out, client, server_of(client, task), NULL, error);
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
        return bad_reply(client, &diag, error);
    }
    *out = values;
    return WDS_OK;
}

wds_error_kind wds_task_scrape(wds_string_list **out, wds_client *client,
                               const wds_download_task *task, const char *selector,
                               const char *attribute, wds_error *error) {
    *out = NULL;
    wds_error_kind kind = ask(route_scrape, client, task, selector, attribute, error);
    if (kind != WDS_OK || !task)
        return kind;
    return read_values(out, client, error);
}

void wds_string_list_free(wds_string_list *values) { arena_owner_free(values); }
