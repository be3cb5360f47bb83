/* wdsclient record: polls tasks side by side, and prints what it saw as scripts. */
#include "client/cli/commands.h"

#include "client/cli/recorded_step.h"
#include "client/library/calls.h"
#include "client/library/routes.h"
#include "contract/errors.h"
#include "contract/json/write.h"
#include "util/text/url.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

#define FIRST_PAUSE_SEC 0.02
#define LONGEST_PAUSE_SEC 0.5
#define LONGEST_POLL_SEC 30

/* An error that is not worth retrying ends the recording once it has come this often in a row. */
enum { REFUSALS_TRIED = 5 };

struct recording {
    const char *id;
    char *url;      /* the task's, if the server tells it */
    char *next_url; /* the Location of a 202 */
    json_t *steps;  /* each without its Polls */
    json_t *polls;  /* of each step */
    double due, pause;
    int refusals;
    bool has_ended, is_worth_keeping;
    wds_error error; /* of the last poll */
};

static volatile sig_atomic_t is_interrupted;

static void on_interrupt(int number) { is_interrupted = number; }

/* Takes over `step`. The pause grows while the answer stays the same. */
static bool add_step(struct recording *task, json_t *step) {
    size_t count = json_array_size(task->steps);
    if (count && json_equal(step, json_array_get(task->steps, count - 1))) {
        json_t *polls = json_array_get(task->polls, count - 1);
        json_decref(step);
        task->pause = fmin(task->pause * 1.5, LONGEST_PAUSE_SEC);
        return json_integer_set(polls, json_integer_value(polls) + 1) == 0;
    }
    task->pause = FIRST_PAUSE_SEC;
    return json_array_append_new(task->steps, step) == 0 &&
           json_array_append_new(task->polls, json_integer(1)) == 0;
}

/* Notes the reply, or how it failed to come. False without memory. */
static bool note(struct recording *task, wds_client *client, wds_status *status,
                 bool keep_secrets) {
    return add_step(task, recorded_step_of_reply(&client->reply, task->error.kind, status,
                                                 keep_secrets)) &&
           (!status || !status->url || task->url || (task->url = strdup(status->url)));
}

static wds_status *ask(struct recording *task, wds_client *client) {
    struct http_request request = route_status(client, &client->server, task->id);
    const struct http_reply *reply = &client->reply;
    wds_status *status = NULL;
    if (task->next_url)
        request.url = arena_text(&client->scratch, task->next_url);
    free(task->next_url);
    task->next_url = NULL;
    if (transport_send(client, &request, &task->error) != WDS_OK)
        return NULL;
    if (reply->code == 200)
        call_read_status(&status, client, &task->error);
    else
        transport_http_error(client, "", &task->error);
    const char *target = reply->code == 202 && reply->location
                             ? url_resolve(&client->scratch, request.url, reply->location)
                             : NULL;
    task->next_url = target ? strdup(target) : NULL;
    return status;
}

static void poll_once(struct recording *task, wds_client *client, bool keep_secrets) {
    wds_status *status = ask(task, client);
    wds_error_kind kind = task->error.kind;
    bool reached_server =
        kind != WDS_ERROR_CONNECT && kind != WDS_ERROR_TLS && kind != WDS_ERROR_MEMORY;
    bool is_refusal = !status && !wait_is_worth_retrying(kind, task->error.http_code);
    task->refusals = is_refusal ? task->refusals + 1 : 0;
    task->is_worth_keeping |= reached_server && !is_refusal;
    task->has_ended =
        status ? wds_state_is_terminal(status->state)
               : task->refusals == REFUSALS_TRIED || (!reached_server && !task->is_worth_keeping);
    if (reached_server && !note(task, client, status, keep_secrets)) {
        error_no_memory(&task->error);
        task->has_ended = true;
    }
    task->due = stopwatch_seconds() + fmax(task->pause, client->reply.retry_after_sec);
    wds_status_free(status);
}

static void watch(struct recording *tasks, size_t count, wds_client *client,
                  const struct settings *settings) {
    double timeout = settings->timeout_sec > 0 ? settings->timeout_sec : 60;
    double deadline = stopwatch_seconds() + timeout;
    client->never_reuses = true;
    client->timeout_sec = fmin(timeout / 2, LONGEST_POLL_SEC);
    for (bool is_open = true; is_open && !is_interrupted && stopwatch_seconds() < deadline;) {
        is_open = false;
        for (struct recording *task = tasks; task < tasks + count && !is_interrupted; task++) {
            if (!task->has_ended && task->due <= stopwatch_seconds() &&
                stopwatch_seconds() < deadline)
                poll_once(task, client, settings->keep_secrets);
            is_open |= !task->has_ended;
        }
        transport_sleep(is_open ? FIRST_PAUSE_SEC / 2 : 0);
    }
}

static void write_recording(struct emitter *json, const struct recording *task) {
    emit_open(json, '{');
    emit_text(emit_key(json, "Id"), task->id);
    if (task->url)
        emit_text(emit_key(json, "Url"), task->url);
    for (size_t i = 0; i + 1 < json_array_size(task->steps); i++)
        if (json_integer_value(json_array_get(task->polls, i)) > 1)
            json->out->failed |= json_object_set(json_array_get(task->steps, i), "Polls",
                                                 json_array_get(task->polls, i)) != 0;
    emit_tree(emit_key(json, "Steps"), task->steps);
    emit_close(json, '}');
}

/* Prints what was seen even of a task that did not end. True if all ended well. */
static bool print_recordings(const struct recording *tasks, size_t count) {
    struct buffer out = {0};
    struct emitter json = {.out = &out, .pretty = true};
    bool ok = true;
    emit_open(&json, '{');
    emit_open(emit_key(&json, "Tasks"), '[');
    for (const struct recording *task = tasks; task < tasks + count; task++) {
        wds_error error = {0};
        if (task->is_worth_keeping)
            write_recording(&json, task);
        if (!task->has_ended || task->error.kind != WDS_OK)
            error_set(&error, WDS_ERROR_TIMEOUT, "\"%.80s\" did not reach a terminal state: %s",
                      task->id,
                      task->has_ended  ? task->error.message
                      : is_interrupted ? "interrupted"
                                       : "timed out");
        ok &= command_exit_code(&error) == EXIT_GOOD;
    }
    emit_close(&json, ']');
    emit_close(&json, '}');
    buffer_put(&out, '\n');
    return command_print(&out) && ok;
}

int command_record(void *settings, struct strings operands) {
    wds_client *client;
    wds_error error;
    if (command_open_client(&client, settings, operands.items[0], &error) != WDS_OK)
        return command_exit_code(&error);
    struct recording *tasks = calloc(operands.count, sizeof *tasks);
    size_t count = 0;
    for (size_t i = 1; tasks && i < operands.count; i++)
        if (strings_index(operands.items + 1, i - 1, operands.items[i]) < 0)
            tasks[count++] =
                (struct recording){operands.items[i], .steps = json_array(), .polls = json_array()};
    signal(SIGINT, on_interrupt);
    signal(SIGTERM, on_interrupt);
    watch(tasks, count, client, settings);
    if (!tasks)
        error_no_memory(&error);
    bool ok = command_exit_code(&error) == EXIT_GOOD && print_recordings(tasks, count);
    for (size_t i = 0; i < count; i++) {
        free(tasks[i].url);
        free(tasks[i].next_url);
        json_decref(tasks[i].steps);
        json_decref(tasks[i].polls);
    }
    free(tasks);
    wds_client_free(client);
    return ok ? EXIT_GOOD : EXIT_BAD_INPUT;
}
