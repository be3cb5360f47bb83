#include "client/library/calls.h"

#include "client/library/routes.h"
#include "contract/errors.h"
#include "contract/json/read.h"
#include "contract/text/server_config.h"
#include "util/json/parse.h"
#include "util/text/unicode.h"

#include <math.h>

enum { DEFAULT_TIMEOUT_SEC = 30 };

static bool set_up(wds_client *client, const char *server, const wds_client_options *options,
                   struct faults *faults) {
    struct arena *arena = owned_arena(client);
    if (options->version != WDS_CLIENT_OPTIONS_VERSION)
        return FAULT(faults, "the options have version %u; start them from WDS_CLIENT_OPTIONS_INIT",
                     options->version);
    if ((unsigned)options->api > WDS_API_V3 || !(options->timeout_sec >= 0))
        return FAULT(faults, "the options have an unknown api or a negative timeout");
    if (options->tenant && (!*options->tenant || !is_printable(options->tenant)))
        return FAULT(faults,
                     "a tenant's name must be UTF-8 without control characters, and not empty");
    client->api = options->api ? options->api : WDS_API_V3;
    client->format = options->xml ? WIRE_XML : WIRE_JSON;
    client->timeout_sec = options->timeout_sec > 0 ? options->timeout_sec : DEFAULT_TIMEOUT_SEC;
    client->tenant = arena_text(arena, options->tenant);
    client->cacert = arena_text(arena, options->cacert);
    return server_config_read(&client->server, arena, server, true, faults) &&
           ((!arena->failed && transport_open(client)) || FAULT_NO_MEMORY(faults));
}

wds_error_kind wds_client_new(wds_client **out, const char *server,
                              const wds_client_options *options, wds_error *error) {
    static const wds_client_options defaults = WDS_CLIENT_OPTIONS_INIT;
    struct faults faults = {0};
    if (!(*out = owned_new(sizeof **out)))
        return error_no_memory(error);
    if (set_up(*out, server, options ? options : &defaults, &faults))
        return error_clear(error);
    wds_client_free(*out);
    *out = NULL;
    return error_from_faults(error, WDS_ERROR_ARGUMENT, &faults);
}

void wds_client_free(wds_client *client) {
    if (client)
        transport_close(client);
    owned_free(client);
}

wds_error_kind wds_server_ready(wds_client *client, wds_error *error) {
    return http_fetch(client, ready_request(client), error);
}

static wds_error_kind bad_reply(const wds_client *client, const struct faults *faults,
                                wds_error *error) {
    if (faults->cause == CAUSE_MEMORY)
        return error_no_memory(error);
    return with_reply(
        client,
        error_set(error, WDS_ERROR_REPLY, "the reply breaks the contract: %s", faults->first),
        error);
}

wds_error_kind status_from_reply(wds_status **out, wds_client *client, wds_error *error) {
    wds_status *status = owned_new(sizeof *status);
    *out = NULL;
    if (!status)
        return error_no_memory(error);
    struct faults faults = {0};
    struct reader reader = {owned_arena(status), &faults, READ_MESSAGE};
    json_t *tree = message_parse(&reader, reply_body(client), &status_type, false);
    const json_t *carried = member_named(tree, "Error");
    wds_error_kind kind;
    if (!is_absent(carried) && !(json_is_string(carried) && json_string_length(carried) == 0))
        kind = with_reply(client,
                          error_set(error, WDS_ERROR_TASK, "%s",
                                    json_is_string(carried) ? json_string_value(carried)
                                                            : "the reply carries an Error"),
                          error);
    else if (!tree || !read_record(&reader, tree, &status_type, status) || faults.count)
        kind = bad_reply(client, &faults, error);
    else
        kind = error_clear(error);
    json_decref(tree);
    if (kind == WDS_OK)
        *out = status;
    else
        owned_free(status);
    return kind;
}

wds_error_kind task_status_by(wds_status **out, wds_client *client, const wds_download_task *task,
                              double deadline, wds_error *error) {
    *out = NULL;
    if (!task)
        return error_clear(error);
    if (task->error)
        return error_set(error, WDS_ERROR_TASK, "%s", task->error);
    if (!task->id || !*task->id || (task->server && !task->server->uri))
        return error_set(error, WDS_ERROR_ARGUMENT, "the task has no %s",
                         task->id && *task->id ? "Uri in its Server" : "Id");
    struct http_request request =
        status_request(client, task->server ? task->server : &client->server, task->id);
    request.deadline = fmin(request.deadline, deadline);
    wds_error_kind kind = http_fetch(client, request, error);
    return kind == WDS_OK ? status_from_reply(out, client, error) : kind;
}

wds_error_kind wds_task_status(wds_status **out, wds_client *client, const wds_download_task *task,
                               wds_error *error) {
    return task_status_by(out, client, task, INFINITY, error);
}

/* Gives each task the client's server; and makes tasks of v3's bare ids. */
static bool complete_tasks(wds_task_list *tasks, const wds_client *client,
                           const struct job_config *job, struct faults *faults) {
    struct arena *arena = owned_arena(tasks);
    bool only_ids = client->api == WDS_API_V3;
    if (only_ids && tasks->count != job->start_urls.count)
        return FAULT(faults, "it has %zu ids for %zu start URLs", tasks->count,
                     job->start_urls.count);
    wds_server_config *server = arena_alloc(arena, sizeof *server);
    wds_download_task *whole = arena_array(arena, tasks->count, sizeof *whole);
    if (!server || !whole)
        return FAULT_NO_MEMORY(faults);
    *server = (wds_server_config){arena_text(arena, client->server.uri),
                                  arena_text(arena, client->server.user),
                                  arena_text(arena, client->server.password)};
    for (size_t i = 0; i < tasks->count; i++) {
        if (only_ids)
            whole[i] = (wds_download_task){.id = (const char *)tasks->items[i],
                                           .url = arena_text(arena, job->start_urls.items[i])};
        else
            whole[i] = *tasks->items[i];
        whole[i].server = server;
        tasks->items[i] = &whole[i];
    }
    return !arena->failed || FAULT_NO_MEMORY(faults);
}

static bool is_sendable(const char *text) {
    int32_t offender;
    return text && *text && xml_can_carry_text(text, strlen(text), &offender);
}

wds_error_kind wds_job_start(wds_task_list **out, wds_client *client, const char *job_name,
                             const char *const *urls, size_t url_count, wds_error *error) {
    struct job_config job = {job_name, {(const char **)urls, url_count}};
    bool is_valid = is_sendable(job_name) && url_count > 0;
    *out = NULL;
    for (size_t i = 0; is_valid && i < url_count; i++)
        is_valid = is_sendable(urls[i]);
    if (!is_valid)
        return error_set(
            error, WDS_ERROR_ARGUMENT,
            "a job needs a name and at least one URL, each UTF-8 without control characters");
    wds_error_kind kind = http_fetch(client, start_request(client, &job), error);
    if (kind != WDS_OK)
        return kind;
    wds_task_list *tasks = owned_new(sizeof *tasks);
    if (!tasks)
        return error_no_memory(error);
    struct faults faults = {0};
    struct reader reader = {owned_arena(tasks), &faults, READ_MESSAGE};
    if (!message_read(&reader, reply_body(client), client->api == WDS_API_V3 ? NULL : &task_type,
                      true, tasks) ||
        !complete_tasks(tasks, client, &job, &faults)) {
        owned_free(tasks);
        return bad_reply(client, &faults, error);
    }
    *out = tasks;
    return WDS_OK;
}

void wds_task_list_free(wds_task_list *tasks) { owned_free(tasks); }
