/* wdsclient record: polls tasks side by side, and prints what it saw as scripts. */
#include "client/cli/commands.h"

#include "client/library/client.h"
#include "contract/errors.h"
#include "contract/fixture.h"
#include "contract/json/write.h"
#include "contract/records.h"
#include "contract/traffic.h"
#include "util/json/parse.h"
#include "util/masking/masking.h"
#include "util/threads/workers.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

/* The script step that makes the mock give one reply */

enum { BODY_BYTES_KEPT = 4096 };

static void write_http(struct emitter *json, const struct http_reply *reply, const char *body) {
    emit_int(emit_key(json, "Http"), reply->code);
    emit_open(emit_key(json, "Headers"), '{');
    if (reply->content_type && *reply->content_type)
        emit_text(emit_key(json, "Content-Type"), reply->content_type);
    if (reply->retry_after && *reply->retry_after)
        emit_text(emit_key(json, "Retry-After"), reply->retry_after);
    emit_close(json, '}');

    if (*body)
        emit_text(emit_key(json, "Body"), body);
}

static bool is_harmless(struct span key, const json_t *value) {
    if (json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0))
        return true;
    if (span_is(key, "State") || span_is(key, "TaskState"))
        return json_is_string(value) || json_is_number(value);
    return span_is(key, "Url") && json_is_string(value) &&
           !strpbrk(json_string_value(value), "@?#;");
}

/* Whether it holds no more than a state, perhaps an unknown one, and a plain URL. */
static bool is_bare_state(struct span body) {
    json_t *tree = parse_json(body, JSON_REJECT_DUPLICATES, &(struct diagnostics){0});
    bool is_bare = json_is_object(tree);
    const char *key;
    json_t *value;
    json_object_foreach (tree, key, value) {
        if (!is_harmless(span_of(key), value))
            is_bare = false;
    }
    json_decref(tree);
    return is_bare;
}

/* A 200 that is cut, unreadable or no status at all may hold secrets where we cannot find them. */
static bool may_hold_secrets(struct http_reply *reply) {
    struct span body = span_of(buffer_text(&reply->body));
    return reply->code == 200 && body.length > 0 && !is_bare_state(body);
}

static void write_other_reply(struct emitter *json, struct http_reply *reply, bool keep_secrets) {
    struct arena arena = {0};
    const char *text = buffer_text(&reply->body);
    if (!keep_secrets)
        text =
            may_hold_secrets(reply) ? REDACTED : masking_copy(&arena, text, masking_add_document);
    /* A body that was cut gets one more byte, so that the step has something to cut off. */
    char body[BODY_BYTES_KEPT + 2];
    snprintf(body, sizeof body, "%.*s%s", BODY_BYTES_KEPT, text ? text : REDACTED,
             reply->was_cut ? " " : "");
    arena_free(&arena);
    write_http(json, reply, body);
    if (reply->was_cut)
        emit_int(emit_key(json, "CutAfterBytes"), (int64_t)strlen(body) - 1);
}

static void write_status(struct emitter *json, wds_status *status) {
    if (arena_of_owner(status)->failed)
        json->out->failed = true;

    /* A status that the fixture reader would refuse is kept as a raw Http step. */
    struct buffer body = {0};
    struct diagnostics ignored = {0};
    struct reader reader = {
        .arena = arena_of_owner(status), .diag = &ignored, .mode = READ_FIXTURE};
    wds_status read_back = {0};
    write_json_record(&(struct emitter){.out = &body}, &fields_of_status, status, ALL_FIELDS);
    if (message_read(&reader, span_of(buffer_text(&body)), &fields_of_status, false, &read_back)) {
        field_set fields = STATUS_FIELD(extra);
        if (status->result)
            fields |= STATUS_FIELD(result);
        if (status->intermed_results.items)
            fields |= STATUS_FIELD(intermed_results);
        emit_text(emit_key(json, "State"), wds_state_name(status->state));
        write_json_fields(json, &fields_of_status, status, fields);
    } else {
        struct http_reply reply = {.code = 200, .content_type = message_content_type(WIRE_JSON)};
        body.size = 0;
        message_write_record(&body, WIRE_JSON, &fields_of_status, status, ALL_FIELDS);
        write_http(json, &reply, buffer_text(&body));
    }
    if (body.failed)
        json->out->failed = true;
    buffer_free(&body);
}

/* `status` is the reply as read, and already redacted if need be; or NULL, and `kind` says why. The
 * result is a new tree, or NULL without memory. */
static json_t *step_of_reply(struct http_reply *reply, wds_error_kind kind, wds_status *status,
                             bool keep_secrets) {
    struct buffer text = {0};
    struct emitter json = {.out = &text};
    emit_open(&json, '{');
    if (status)
        write_status(&json, status);
    else if (kind == WDS_ERROR_TIMEOUT)
        emit_text(emit_key(&json, "Drop"), fixture_drop_names[DROP_HANG]);
    else if (reply->was_reset)
        emit_text(emit_key(&json, "Drop"), fixture_drop_names[DROP_RESET]);
    else if (reply->code < 200 || reply->code > 599)
        emit_text(emit_key(&json, "Drop"), fixture_drop_names[DROP_CLOSE]);
    else
        write_other_reply(&json, reply, keep_secrets);
    emit_close(&json, '}');
    json_t *step = NULL;
    if (!text.failed)
        step = parse_json(span_of(buffer_text(&text)), 0, &(struct diagnostics){0});
    buffer_free(&text);
    return step;
}

/* What has been seen of one task */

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
    bool is_worth_keeping;  /* some poll got more than a 4xx from the server */
    struct buffer warnings; /* of secrets in its last status, each with its NUL */
    wds_error error;        /* of the last poll */
};

#define FIRST_PAUSE_SEC 0.02
#define LONGEST_PAUSE_SEC 0.5

/* An error that is not worth retrying ends the recording once it has come this often in a row. */
enum { REFUSALS_TRIED = 5 };

static void recording_free(struct recording *task) {
    free(task->url);
    free(task->next_url);
    json_decref(task->steps);
    json_decref(task->polls);
    buffer_free(&task->warnings);
}

/* A field such as the server's time differs in every reply, though the task has not moved. */
static bool differ_only_in_extra(json_t *step, json_t *earlier) {
    json_t *copies[] = {json_copy(step), json_copy(earlier)};
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        json_object_del(copies[i], "Extra");
    bool are_equal = json_equal(copies[0], copies[1]);
    json_decref(copies[0]);
    json_decref(copies[1]);
    return are_equal;
}

/* Takes over `step`. The pause grows while the answer stays the same. */
static bool add_step(struct recording *task, json_t *step) {
    size_t count = json_array_size(task->steps);
    json_t *last = json_array_get(task->steps, count - 1);
    if (differ_only_in_extra(step, last))
        task->pause = fmin(task->pause * 1.5, LONGEST_PAUSE_SEC);
    else
        task->pause = FIRST_PAUSE_SEC;
    if (json_equal(step, last)) {
        json_t *polls = json_array_get(task->polls, count - 1);
        json_decref(step);
        return json_integer_set(polls, json_integer_value(polls) + 1) == 0;
    }
    return json_array_append_new(task->steps, step) == 0 &&
           json_array_append_new(task->polls, json_integer(1)) == 0;
}

static void keep_warning(void *context, bool is_warning, const char *line) {
    (void)is_warning;
    buffer_append(context, line, strlen(line) + 1);
}

/* A status repeats the history so far, so its warnings replace the earlier ones. */
static void mask_secrets(struct recording *task, wds_status *status) {
    struct traffic traffic = {.arena = arena_of_owner(status)};
    struct diagnostics diag = {
        .listener = keep_warning, .context = &task->warnings, .task = task->id};
    size_t count = record_attempt_count(status);
    if (count > 0)
        task->warnings.size = 0;
    for (size_t i = 0; i < count; i++)
        traffic_remember(&traffic, record_attempt_at(status, i));
    status->url = traffic_mask_url(&traffic, status->url, &diag);
    status->extra = masking_copy(traffic.arena, status->extra, masking_add_document);
    diagnostics_enter(&diag, "Attempts");
    for (size_t i = 0; i < count; i++) {
        diagnostics_enter_index(&diag, i);
        traffic_mask(&traffic, (wds_download_info *)record_attempt_at(status, i), &diag);
        diagnostics_leave(&diag);
    }
    traffic_free(&traffic);
}

/* Records the reply, or how it failed to come, as a step. False without memory. */
static bool record_reply(struct recording *task, wds_client *client, wds_status *status,
                         bool keep_secrets) {
    if (status && !keep_secrets)
        mask_secrets(task, status);
    json_t *step = step_of_reply(&client->reply, task->error.kind, status, keep_secrets);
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
    if (reply->code == 202 && reply->location)
        task->next_url = strdup(reply->location);
    return status;
}

/* Polls once, and sets when to do so again. The client must have an is_cancelled. */
static void recording_poll(struct recording *task, wds_client *client, bool keep_secrets) {
    wds_status *status = request_status(task, client);
    wds_error_kind kind = task->error.kind;
    if (!status && *client->is_cancelled)
        return;
    bool reached_server =
        kind != WDS_ERROR_CONNECT && kind != WDS_ERROR_TLS && kind != WDS_ERROR_MEMORY;
    bool is_refusal = !status && !call_is_worth_retrying(kind, task->error.http_code);
    task->refusals = is_refusal ? task->refusals + 1 : 0;
    bool is_about_request = is_refusal && task->error.http_code / 100 == 4;
    if (reached_server && !is_about_request)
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

static void recording_write(struct emitter *json, const struct recording *task) {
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

/* Polling the tasks side by side */

#define LONGEST_POLL_SEC 30
#define NAP_SEC 0.01

/* Each has a thread and a connection. With more tasks than that, they share them out. */
enum { MAX_WATCHERS = 256 };

static atomic_bool is_interrupted;

static void on_interrupt(int number) {
    (void)number;
    is_interrupted = true;
}

struct watcher {
    struct recording *tasks;
    size_t count;
    wds_client *client;
    double deadline; /* by stopwatch_seconds */
    pthread_t thread;
    bool has_thread;
    bool keep_secrets;
};

static bool has_time(const struct watcher *watcher) {
    return !is_interrupted && stopwatch_seconds() < watcher->deadline;
}

/* Polls until each of its tasks has ended, the time is up, or a signal comes. */
static void *watch(void *context) {
    const struct watcher *watcher = context;
    for (bool has_work = true; has_work && has_time(watcher);) {
        has_work = false;
        for (size_t i = 0; i < watcher->count && has_time(watcher); i++) {
            struct recording *task = &watcher->tasks[i];
            if (!task->has_ended && task->due <= stopwatch_seconds())
                recording_poll(task, watcher->client, watcher->keep_secrets);
            if (!task->has_ended)
                has_work = true;
        }
        if (has_work)
            transport_sleep(NAP_SEC);
    }
    return NULL;
}

static bool start_watcher(struct watcher *watcher, const struct settings *settings,
                          const char *server, wds_error *error) {
    double timeout = settings->timeout_sec > 0 ? settings->timeout_sec : DEFAULT_WAIT_SEC;
    struct diagnostics diag = {0};
    if (command_open_client(&watcher->client, settings, server, error) != WDS_OK)
        return false;
    watcher->client->never_reuses = true;
    watcher->client->is_cancelled = &is_interrupted;
    watcher->client->timeout_sec = fmin(timeout / 2, LONGEST_POLL_SEC);
    watcher->deadline = stopwatch_seconds() + timeout;
    watcher->keep_secrets = settings->keep_secrets;
    watcher->has_thread = thread_start(&watcher->thread, watch, watcher, &diag);
    if (!watcher->has_thread)
        error_set(error, WDS_ERROR_MEMORY, "%s", diag.first);
    return watcher->has_thread;
}

static bool watch_side_by_side(struct recording *tasks, size_t count,
                               const struct settings *settings, const char *server,
                               wds_error *error) {
    struct watcher watchers[MAX_WATCHERS] = {0};
    size_t watcher_count = count < MAX_WATCHERS ? count : MAX_WATCHERS;
    bool ok = true;
    for (size_t i = 0; ok && i < watcher_count; i++) {
        size_t first = i * count / watcher_count;
        watchers[i].tasks = tasks + first;
        watchers[i].count = (i + 1) * count / watcher_count - first;
        ok = start_watcher(&watchers[i], settings, server, error);
    }
    if (!ok)
        is_interrupted = true;
    for (size_t i = 0; i < watcher_count; i++) {
        if (watchers[i].has_thread)
            pthread_join(watchers[i].thread, NULL);
        wds_client_free(watchers[i].client);
    }
    return ok;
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
            recording_write(&json, task);
        BUFFER_EACH_TEXT (line, &task->warnings)
            program_print_diagnostic(true, line);
        if (!task->has_ended || task->error.kind != WDS_OK) {
            print_why_unfinished(task);
            ok = false;
        }
    }
    emit_close(&json, ']');
    emit_close(&json, '}');
    buffer_put(&out, '\n');
    return command_print(&out) && ok;
}

int command_record(void *settings, struct strings operands) {
    wds_error error;
    struct recording *tasks = calloc(operands.count, sizeof *tasks);
    if (!tasks) {
        error_no_memory(&error);
        return command_exit_code(&error);
    }
    size_t count = 0;
    for (size_t i = 1; i < operands.count; i++) {
        const char *id = operands.items[i];
        if (text_list_index(operands.items + 1, i - 1, id) < 0)
            tasks[count++] =
                (struct recording){.id = id, .steps = json_array(), .polls = json_array()};
    }
    signal(SIGINT, on_interrupt);
    signal(SIGTERM, on_interrupt);
    int code;
    if (watch_side_by_side(tasks, count, settings, operands.items[0], &error))
        code = print_recordings(tasks, count) ? EXIT_GOOD : EXIT_BAD_INPUT;
    else
        code = command_exit_code(&error);
    for (size_t i = 0; i < count; i++)
        recording_free(&tasks[i]);
    free(tasks);
    return code;
}
