/* wdsclient record: polls tasks side by side, and prints what it saw as scripts. */
#include "client/cli/commands.h"

#include "client/cli/recording.h"
#include "client/library/calls.h"
#include "contract/errors.h"
#include "util/threads/thread.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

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

static void print_warnings(const struct buffer *lines) {
    BUFFER_EACH_TEXT (line, lines)
        program_print_diagnostic(true, line);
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
        print_warnings(&task->warnings);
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
    wds_error error;
    struct recording *tasks = calloc(operands.count, sizeof *tasks);
    if (!tasks) {
        error_no_memory(&error);
        return command_exit_code(&error);
    }
    size_t count = 0;
    for (size_t i = 1; i < operands.count; i++) {
        const char *id = operands.items[i];
        bool is_repeated = strings_index(operands.items + 1, i - 1, id) >= 0;
        if (!is_repeated)
            tasks[count++] = recording_begin(id);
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
