#include "client/cli/commands.h"

#include "client/library/client.h"
#include "contract/errors.h"
#include "contract/json/write.h"
#include "contract/records.h"
#include "util/text/unicode.h"

#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

int command_exit_code(const wds_error *error) {
    if (error->kind == WDS_OK)
        return EXIT_GOOD;
    program_print_error(error->message);
    return EXIT_BAD_INPUT;
}

wds_error_kind command_open_client(wds_client **out, const struct settings *settings,
                                   const char *server, wds_error *error) {
    wds_client_options options = settings->client;
    options.api = (wds_api)(settings->api + 1);
    options.timeout_sec = settings->timeout_sec;
    return wds_client_new(out, server, &options, error);
}

const char *command_new_job_name(char name[JOB_NAME_SIZE], const char *prefix) {
    snprintf(name, JOB_NAME_SIZE, "%s-%lld-%d", prefix, (long long)time(NULL), (int)getpid());
    return name;
}

bool command_print(struct buffer *text) {
    bool ok = !text->failed;
    if (ok)
        fputs(buffer_text(text), stdout);
    else
        program_print_error("out of memory");
    fflush(stdout);
    buffer_free(text);
    return ok;
}

/* Any wds_*_list of records of `type`, or of strings if that is NULL. */
static void add_json_list(struct buffer *out, const struct record_type *type, const void *list) {
    write_json_list(&(struct emitter){.out = out, .pretty = true}, type, list);
    buffer_put(out, '\n');
}

/* Ends a command that has made its call: prints its error or its output, and frees the client. */
static int finish(wds_client *client, const wds_error *error, struct buffer *output) {
    wds_client_free(client);
    return command_print(output) ? command_exit_code(error) : EXIT_BAD_INPUT;
}

/* ready, status, start, crawl and scrape */

int command_ready(void *settings, struct strings operands) {
    wds_client *client;
    wds_error error;
    struct buffer out = {0};
    if (command_open_client(&client, settings, operands.items[0], &error) == WDS_OK &&
        wds_server_ready(client, &error) == WDS_OK)
        buffer_add(&out, "ready\n");
    return finish(client, &error, &out);
}

static void describe_attempt(struct buffer *out, size_t number, const wds_download_info *attempt) {
    buffer_format(out, "  %zu. ", number);
    unicode_add_printable(out, attempt->method);
    buffer_put(out, ' ');
    unicode_add_printable(out, attempt->url);
    if (attempt->http_status_code)
        buffer_format(out, " -> %d", attempt->http_status_code);
    else
        buffer_add(out, " -> no response");
    if (attempt->reason_phrase && *attempt->reason_phrase) {
        buffer_put(out, ' ');
        unicode_add_printable(out, attempt->reason_phrase);
    }
    buffer_format(out, " in %g s", attempt->download_time_sec);
    if (attempt->wait_time_sec > 0)
        buffer_format(out, ", after waiting %g s", attempt->wait_time_sec);
    buffer_add(out, attempt->via_proxy ? ", via proxy\n" : "\n");
}

/* The printed JSON has the contract's fields and no others. */
static void forget_extras(wds_status *status) {
    status->extra = NULL;
    for (size_t i = 0; i < record_attempt_count(status); i++)
        ((wds_download_info *)record_attempt_at(status, i))->extra = NULL;
}

static void add_status(struct buffer *out, wds_status *status, bool as_json) {
    if (as_json) {
        forget_extras(status);
        struct emitter json = {.out = out, .pretty = true};
        write_json_record(&json, &fields_of_status, status, ALL_FIELDS);
        buffer_put(out, '\n');
        return;
    }
    buffer_format(out, "%s\n", wds_state_name(status->state));
    for (size_t i = 0; i < record_attempt_count(status); i++)
        describe_attempt(out, i + 1, record_attempt_at(status, i));
}

/* Prints each new state, but leaves the terminal one to add_status. With --json all of them go to
 * stderr, so that stdout holds only the document. */
static void show_change(void *context, const wds_status *status) {
    const struct settings *settings = context;
    if (!settings->json && wds_state_is_terminal(status->state))
        return;
    fprintf(settings->json ? stderr : stdout, "%s\n", wds_state_name(status->state));
    fflush(stdout);
}

int command_status(void *context, struct strings operands) {
    struct settings *settings = context;
    wds_download_task task = {.id = operands.items[1]};
    wds_wait_options wait = {.version = WDS_WAIT_OPTIONS_VERSION,
                             .timeout_sec = settings->timeout_sec,
                             .on_change = show_change,
                             .context = settings};
    wds_client *client;
    wds_status *status = NULL;
    wds_error error;
    /* One poll that hangs must not use up a long wait, so each poll keeps the default timeout. */
    if (settings->wait && settings->timeout_sec > DEFAULT_CALL_SEC)
        settings->timeout_sec = 0;
    if (command_open_client(&client, settings, operands.items[0], &error) == WDS_OK) {
        if (settings->wait)
            wds_task_wait(&status, client, &task, &wait, &error);
        else
            wds_task_status(&status, client, &task, &error);
    }
    struct buffer out = {0};
    if (status)
        add_status(&out, status, settings->json);
    wds_status_free(status);
    return finish(client, &error, &out);
}

/* finish, for a call that gives tasks, or NULL. It frees them. */
static int finish_with_tasks(wds_client *client, const wds_error *error, wds_task_list *tasks,
                             bool as_json, bool with_urls) {
    struct buffer out = {0};
    if (tasks && as_json)
        add_json_list(&out, &fields_of_task, tasks);
    for (size_t i = 0; tasks && !as_json && i < tasks->count; i++) {
        unicode_add_printable(&out, tasks->items[i]->id);
        if (with_urls) {
            buffer_put(&out, '\t');
            unicode_add_printable(&out, tasks->items[i]->url);
        }
        buffer_put(&out, '\n');
    }
    wds_task_list_free(tasks);
    return finish(client, error, &out);
}

int command_start(void *context, struct strings operands) {
    const struct settings *settings = context;
    wds_client *client;
    wds_task_list *tasks = NULL;
    wds_error error;
    if (command_open_client(&client, settings, operands.items[0], &error) == WDS_OK)
        wds_job_start(&tasks, client, operands.items[1], operands.items + 2, operands.count - 2,
                      &error);
    return finish_with_tasks(client, &error, tasks, settings->json, false);
}

int command_crawl(void *context, struct strings operands) {
    const struct settings *settings = context;
    wds_download_task task = {.id = operands.items[1]};
    wds_client *client;
    wds_task_list *tasks = NULL;
    wds_error error;
    if (command_open_client(&client, settings, operands.items[0], &error) == WDS_OK)
        wds_task_crawl(&tasks, client, &task, operands.items[2], settings->attribute, &error);
    return finish_with_tasks(client, &error, tasks, settings->json, true);
}

int command_scrape(void *context, struct strings operands) {
    const struct settings *settings = context;
    wds_download_task task = {.id = operands.items[1]};
    wds_client *client;
    wds_string_list *values = NULL;
    wds_error error;
    struct buffer out = {0};
    if (command_open_client(&client, settings, operands.items[0], &error) == WDS_OK)
        wds_task_scrape(&values, client, &task, operands.items[2], settings->attribute, &error);
    if (values && settings->json)
        add_json_list(&out, NULL, values);
    for (size_t i = 0; values && !settings->json && i < values->count; i++) {
        unicode_add_printable(&out, values->items[i]);
        buffer_put(&out, '\n');
    }
    wds_string_list_free(values);
    return finish(client, &error, &out);
}

/* fetch: starts a job for one URL, and follows its task to the end. */

#define DEFAULT_TIMEOUT_SEC 20
#define FIRST_PAUSE_SEC 0.1
#define LONGEST_PAUSE_SEC 2

/* A start that is repeated has the same name, so it cannot make a second job. If the time runs out,
 * the error is one that is worth retrying. */
static wds_task_list *start(wds_client *client, const char *url, double deadline,
                            wds_error *error) {
    char job[JOB_NAME_SIZE];
    wds_task_list *tasks;
    command_new_job_name(job, "fetch");
    double pause = FIRST_PAUSE_SEC;
    while (wds_job_start(&tasks, client, job, &url, 1, error) != WDS_OK) {
        double wait = fmax(pause, error->retry_after_sec);
        double left = deadline - stopwatch_seconds() - wait;
        if (!call_is_worth_retrying(error->kind, error->http_code) || left < FIRST_PAUSE_SEC)
            break;
        transport_sleep(wait);
        client->timeout_sec = fmin(client->timeout_sec, left);
        pause = fmin(pause * 2, LONGEST_PAUSE_SEC);
    }
    return tasks;
}

/* NULL after an error. */
static wds_status *fetch(wds_client *client, const char *url, double timeout_sec,
                         wds_error *error) {
    double deadline = stopwatch_seconds() + timeout_sec;
    wds_task_list *tasks = start(client, url, deadline, error);
    wds_status *status = NULL;
    wds_wait_options wait = {.version = WDS_WAIT_OPTIONS_VERSION,
                             .timeout_sec = fmax(deadline - stopwatch_seconds(), FIRST_PAUSE_SEC),
                             .first_pause_sec = FIRST_PAUSE_SEC,
                             .max_pause_sec = LONGEST_PAUSE_SEC};
    if (tasks && tasks->count == 0)
        error_set(error, WDS_ERROR_REPLY, "starting the job returned no task");
    else if (tasks)
        wds_task_wait(&status, client, tasks->items[0], &wait, error);
    wds_task_list_free(tasks);
    return status;
}

static bool was_downloaded(const wds_status *status, wds_error *error) {
    if (status->state != WDS_STATE_HANDLED)
        error_set(error, WDS_ERROR_TASK, "the task is %s", wds_state_name(status->state));
    else if (!status->result)
        error_set(error, WDS_ERROR_TASK, "the task is Handled, but has no Result");
    else if (!status->result->is_success)
        error_set(error, WDS_ERROR_TASK,
                  "the task is Handled, but its download failed with HTTP %d",
                  status->result->http_status_code);
    return error->kind == WDS_OK;
}

int command_fetch(void *context, struct strings operands) {
    struct settings *settings = context;
    double timeout_sec = settings->timeout_sec > 0 ? settings->timeout_sec : DEFAULT_TIMEOUT_SEC;
    wds_client *client;
    wds_error error;
    settings->timeout_sec = timeout_sec / 3; /* one call that hangs must leave time for another */
    if (command_open_client(&client, settings, operands.items[0], &error) != WDS_OK)
        return command_exit_code(&error);
    wds_status *status = fetch(client, operands.items[1], timeout_sec, &error);
    const char *end = "failed";
    if (status && was_downloaded(status, &error))
        end = "downloaded";
    else if (call_is_worth_retrying(error.kind, error.http_code))
        end = "gave-up";
    int code = command_exit_code(&error);
    puts(end);
    wds_status_free(status);
    wds_client_free(client);
    return code;
}
