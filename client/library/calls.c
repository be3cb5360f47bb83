#include "client/library/calls.h"

#include "client/library/routes.h"
#include "contract/errors.h"
#include "contract/json/extras.h"
#include "contract/json/read_records.h"
#include "contract/text/server_config.h"
#include "util/json/parse.h"
#include "util/text/unicode.h"

#include <math.h>

static bool set_up(wds_client *client, const char *server, const wds_client_options *options,
                   struct diagnostics *diag) {
    struct arena *arena = arena_of_owner(client);
    if (options->version != WDS_CLIENT_OPTIONS_VERSION)
        return FAIL(diag, "the options have version %u; start them from WDS_CLIENT_OPTIONS_INIT",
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
    if (!server_config_read(&client->server, arena, server, true, diag))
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

wds_error_kind call_bad_reply(const wds_client *client, const struct diagnostics *diag,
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
        return "the reply carries an Error";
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
    } else if (!extras_gather(tree, &fields_of_status, READ_MESSAGE, (struct strings){0})) {
        kind = error_no_memory(error);
    } else if (!tree || !read_record(&reader, tree, &fields_of_status, status) || diag.count) {
        kind = call_bad_reply(client, &diag, error);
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

wds_error_kind call_check_task(const wds_download_task *task, wds_error *error) {
    if (task->error)
        return error_set(error, WDS_ERROR_TASK, "%s", task->error);
    if (!task->id || !*task->id)
        return error_set(error, WDS_ERROR_ARGUMENT, "the task has no Id");
    if (task->server && !task->server->uri)
        return error_set(error, WDS_ERROR_ARGUMENT, "the task has no Uri in its Server");
    return WDS_OK;
}

const wds_server_config *call_server_of(const wds_client *client, const wds_download_task *task) {
    return task->server ? task->server : &client->server;
}

wds_error_kind call_task_status(wds_status **out, wds_client *client, const wds_download_task *task,
                                double deadline, wds_error *error) {
    *out = NULL;
    if (!task)
        return error_clear(error);
    wds_error_kind kind = call_check_task(task, error);
    if (kind != WDS_OK)
        return kind;
    struct http_request request = route_status(client, call_server_of(client, task), task->id);
    request.deadline = fmin(request.deadline, deadline);
    kind = transport_fetch(client, request, error);
    if (kind != WDS_OK)
        return kind;
    return call_read_status(out, client, error);
}

wds_error_kind wds_task_status(wds_status **out, wds_client *client, const wds_download_task *task,
                               wds_error *error) {
    return call_task_status(out, client, task, INFINITY, error);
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

wds_error_kind call_read_tasks(wds_task_list **out, wds_client *client,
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
        return call_bad_reply(client, &diag, error);
    }
    *out = tasks;
    return WDS_OK;
}

bool call_can_send(const char *text) {
    int32_t offender;
    return text && *text && unicode_text_fits_xml(text, strlen(text), &offender);
}

wds_error_kind wds_job_start(wds_task_list **out, wds_client *client, const char *job_name,
                             const char *const *urls, size_t url_count, wds_error *error) {
    struct job_config job = {.job_name = job_name,
                             .start_urls = {.items = (const char **)urls, .count = url_count}};
    bool is_valid = call_can_send(job_name) && url_count > 0;
    *out = NULL;
    for (size_t i = 0; is_valid && i < url_count; i++)
        is_valid = call_can_send(urls[i]);
    if (!is_valid)
        return error_set(
            error, WDS_ERROR_ARGUMENT,
            "a job needs a name and at least one URL, each UTF-8 without control characters");
    wds_error_kind kind = transport_fetch(client, route_start(client, &job), error);
    if (kind != WDS_OK)
        return kind;
    bool only_ids = client->api == WDS_API_V3;
    return call_read_tasks(out, client, &client->server, only_ids ? &job.start_urls : NULL, error);
}

void wds_task_list_free(wds_task_list *tasks) { arena_owner_free(tasks); }
