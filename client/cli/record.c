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
    json_t *polls;  /* how many polls got each step */
    double due;     /* when to poll next, by stopwatch_seconds */
    double pause;
    int refusals; /* errors in a row that are not worth retrying */
    bool has_ended;
    bool is_worth_keeping; /* some poll reached the server and was not refused */
    wds_error error;       /* of the last poll */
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

/* Records the reply, or how it failed to come, as a step. False without memory. */
static bool record_reply(struct recording *task, wds_client *client, wds_status *status,
                         bool keep_secrets) {
    json_t *step = recorded_step_of_reply(&client->reply, task->error.kind, status, keep_secrets);
    if (!add_step(task, step))
        return false;
    if (task->url || !status || !status->url)
        return true;
    task->url = strdup(status->url);
    return task->url != NULL;
}

/* Sends one request; after a 202, to its Location. If the result is NULL, task->error says why. */
static wds_status *request_status(struct recording *task, wds_client *client) {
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
    if (reply->code == 202 && reply->location) {
        const char *target = url_resolve(&client->scratch, request.url, reply->location);
        task->next_url = target ? strdup(target) : NULL;
    }
    return status;
}

static void poll_once(struct recording *task, wds_client *client, bool keep_secrets) {
    wds_status *status = request_status(task, client);
    wds_error_kind kind = task->error.kind;
    bool reached_server =
        kind != WDS_ERROR_CONNECT && kind != WDS_ERROR_TLS && kind != WDS_ERROR_MEMORY;
    bool is_refusal = !status && !wait_is_worth_retrying(kind, task->error.http_code);
    task->refusals = is_refusal ? task->refusals + 1 : 0;
    if (reached_server && !is_refusal)
        task->is_worth_keeping = true;
    if (status)
        task->has_ended = wds_state_is_terminal(status->state);
    else if (!reached_server && !task->is_worth_keeping)
        task->has_ended = true;
    else
        task->has_ended = task->refusals == REFUSALS_TRIED;
    if (reached_server && !record_reply(task, client, status, keep_secrets)) {
        error_no_memory(&task->error);
        task->has_ended = true;
    }
    task->due = stopwatch_seconds() + fmax(task->pause, client->reply.retry_after_sec);
    wds_status_free(status);
}

/* Polls until every task has ended, the time is up, or a signal comes. */
static void watch(struct recording *tasks, size_t count, wds_client *client,
                  const struct settings *settings) {
    double timeout = settings->timeout_sec > 0 ? settings->timeout_sec : 60;
    double deadline = stopwatch_seconds() + timeout;
    client->never_reuses = true;
    client->timeout_sec = fmin(timeout / 2, LONGEST_POLL_SEC);
    while (!is_interrupted && stopwatch_seconds() < deadline) {
        bool all_ended = true;
        for (struct recording *task = tasks; task < tasks + count && !is_interrupted; task++) {
            if (!task->has_ended && task->due <= stopwatch_seconds() &&
                stopwatch_seconds() < deadline)
                poll_once(task, client, settings->keep_secrets);
            if (!task->has_ended)
                all_ended = false;
        }
        if (all_ended)
            return;
        transport_sleep(FIRST_PAUSE_SEC / 2);
    }
}

static void write_recording(struct emitter *json, const struct recording *task) {
    emit_open(json, '{');
    emit_text(emit_key(json, "Id"), task->id);
    if (task->url)
        emit_text(emit_key(json, "Url"), task->url);
    /* The last step repeats for ever, so it needs no Polls. */
    for (size_t i = 0; i + 1 < json_array_size(task->steps); i++) {
        json_t *polls = json_array_get(task->polls, i);
        if (json_integer_value(polls) <= 1)
            continue;
        if (json_object_set(json_array_get(task->steps, i), "Polls", polls) != 0)
            json->out->failed = true;
    }
    emit_tree(emit_key(json, "Steps"), task->steps);
    emit_close(json, '}');
}

static void print_why_unfinished(const struct recording *task) {
    const char *reason = "timed out";
    if (task->has_ended)
        reason = task->error.message;
    else if (is_interrupted)
        reason = "interrupted";
    wds_error error;
    error_set(&error, WDS_ERROR_TIMEOUT, "\"%.80s\" did not reach a terminal state: %s", task->id,
              reason);
    program_print_error(error.message);
}

/* Prints what was seen, even of a task that did not end. True if all reached a terminal state. */
static bool print_recordings(const struct recording *tasks, size_t count) {
    struct buffer out = {0};
    struct emitter json = {.out = &out, .pretty = true};
    bool ok = true;
    emit_open(&json, '{');
    emit_open(emit_key(&json, "Tasks"), '[');
    for (const struct recording *task = tasks; task < tasks + count; task++) {
        if (task->is_worth_keeping)
            write_recording(&json, task);
        if (!task->has_ended || task->error.kind != WDS_OK) {
            print_why_unfinished(task);
            ok = false;
        }
    }
    emit_close(&json, ']');
    emit_close(&json, '}');
    buffer_put(&out, '\n');
    if (!command_print(&out))
        return false;
    return ok;
}

int command_record(void *settings, struct strings operands) {
    wds_client *client;
    wds_error error;
    if (command_open_client(&client, settings, operands.items[0], &error) != WDS_OK)
        return command_exit_code(&error);
    struct recording *tasks = calloc(operands.count, sizeof *tasks);
    if (!tasks) {
        wds_client_free(client);
        error_no_memory(&error);
        return command_exit_code(&error);
    }
    size_t count = 0;
    for (size_t i = 1; i < operands.count; i++) {
        const char *id = operands.items[i];
        bool is_repeated = strings_index(operands.items + 1, i - 1, id) >= 0;
        if (!is_repeated)
            tasks[count++] =
                (struct recording){.id = id, .steps = json_array(), .polls = json_array()};
    }
    signal(SIGINT, on_interrupt);
    signal(SIGTERM, on_interrupt);
    watch(tasks, count, client, settings);
    bool ok = print_recordings(tasks, count);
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
