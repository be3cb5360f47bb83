#include "server/grading/trials.h"

#include "server/service/operations.h"
#include "server/service/reports.h"
#include "util/program/program.h"
#include "util/stopwatch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STDERR_BYTES_SHOWN = 600 };

wdsmock *trials_serve(struct grader *grader, const char *fixtures, const char *auth) {
    wdsmock_options options = {.version = WDSMOCK_OPTIONS_VERSION,
                               .port = grader->options->port,
                               .no_builtins = true,
                               .pascal_case = grader->options->is_pascal,
                               .auth = auth};
    wdsmock *mock;
    wdsmock_error error;
    if (instance_start(&mock, &options, fixtures, &error) != 0)
        FAIL(&grader->diag, "%s", error.message);
    return mock;
}

void grading_hint_at_json_case(const wdsmock *mock) {
    if (mock->has_served_camel_case)
        fputs("wdsmock: hint: the keys of JSON replies are camelCase, so a program must read "
              "\"state\" and \"id\", not \"State\" and \"Id\"\n",
              stderr);
}

bool trials_check_skipped(struct strings skipped, struct strings names, const char *thing) {
    for (size_t i = 0; i < skipped.count; i++) {
        if (text_list_index(names.items, names.count, skipped.items[i]) >= 0)
            continue;
        struct buffer choices = {0};
        for (size_t n = 0; n < names.count; n++)
            buffer_format(&choices, "%s%s", n ? ", " : "", names.items[n]);
        program_bad_choice("--skip", skipped.items[i], thing, &choices);
        return false;
    }
    return true;
}

/* Kills what is left of its command. */
static void stop(struct trial *trial) {
    if (trial->state == TRIAL_RUNS)
        child_kill_session(&trial->child);
    if (trial->state != TRIAL_UNSTARTED) {
        close(trial->captured[0]);
        close(trial->captured[1]);
    }
    buffer_free(&trial->text);
    *trial = (struct trial){.index = trial->index, .mock = trial->mock};
}

bool trial_spawn(struct grader *grader, struct trial *trial, const char *const *argv,
                 char *const *environment) {
    stop(trial);
    /* Files, since a pipe stays open while any grandchild holds it. */
    trial->captured[0] = memfd_create("stdout", MFD_CLOEXEC);
    trial->captured[1] = memfd_create("stderr", MFD_CLOEXEC);
    trial->after_request = service_new_request_number(trial->mock->service);
    trial->started = stopwatch_seconds();
    trial->state = TRIAL_EXITED;
    if (trial->captured[0] < 0 || trial->captured[1] < 0)
        return FAIL(&grader->diag, "cannot capture the command's output: %s", strerror(errno));
    if (child_start(&trial->child, argv, environment, trial->captured, &grader->diag) == 0)
        trial->state = TRIAL_RUNS;
    return trial->state == TRIAL_RUNS;
}

bool trial_start(struct grader *grader, struct trial *trial, const char *auth,
                 const char *argument) {
    struct strings command = grader->options->command;
    char server[128];
    snprintf(server, sizeof server, "wds://%s%s127.0.0.1:%d", auth ? auth : "", auth ? "@" : "",
             wdsmock_port(trial->mock));
    const char **argv = calloc(command.count + 3, sizeof(char *));
    if (!argv)
        return FAIL_NO_MEMORY(&grader->diag);
    memcpy(argv, command.items, command.count * sizeof(char *));
    argv[command.count] = server;
    argv[command.count + 1] = argument;
    bool ok = trial_spawn(grader, trial, argv, environ);
    free(argv);
    return ok;
}

static size_t size_of(int file) {
    struct stat about;
    return fstat(file, &about) == 0 ? (size_t)about.st_size : 0;
}

double trials_timeout(const struct grader *grader) {
    double given = grader->options->timeout_sec;
    return given > 0 ? given : grader->default_timeout_sec;
}

/* Whether it has ended just now. */
static bool look_at(struct grader *grader, struct trial *trial) {
    if (trial->state != TRIAL_RUNS)
        return false;
    trial->seconds = stopwatch_seconds() - trial->started;
    if (child_has_ended(&trial->child))
        trial->state = TRIAL_EXITED;
    else if (trial->seconds > trials_timeout(grader))
        trial->state = TRIAL_TIMED_OUT;
    size_t size = size_of(trial->captured[0]) + size_of(trial->captured[1]);
    if (size + (grader->measure_files ? grader->measure_files(grader, trial) : 0) >
        MAX_OUTPUT_BYTES)
        trial->state = TRIAL_PRINTED_TOO_MUCH;
    if (trial->state != TRIAL_RUNS)
        child_kill_session(&trial->child);
    return trial->state != TRIAL_RUNS;
}

bool trial_check_end(struct grader *grader, const struct trial *trial) {
    struct diagnostics *diag = &grader->checks.diag;
    int status = trial->child.status;
    if (trial->state == TRIAL_TIMED_OUT)
        return FAIL(diag, "the command timed out after %g s, and was killed",
                    trials_timeout(grader));
    if (trial->state == TRIAL_PRINTED_TOO_MUCH)
        return FAIL(diag, "the command printed over the limit of %zu MiB, and was killed",
                    MAX_OUTPUT_BYTES / MIB);
    /* .NET and C++ end an uncaught exception with SIGABRT, which is an error and not a crash. */
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGABRT)
        return FAIL(diag, "the command crashed: %s", strsignal(WTERMSIG(status)));
    return true;
}

/* At most the last `most` bytes of the file, trimmed. */
static struct span read_tail(struct buffer *out, int file, size_t most) {
    size_t size = size_of(file);
    size_t wanted = size < most ? size : most;
    ssize_t got = 0;
    out->size = 0;
    if (buffer_reserve(out, wanted))
        got = pread(file, out->data, wanted, (off_t)(size - wanted));
    out->size = got > 0 ? (size_t)got : 0;
    return span_trim(span_of_buffer(out));
}

struct span trial_output(struct trial *trial) {
    return read_tail(&trial->text, trial->captured[0], MAX_OUTPUT_BYTES);
}

struct span trial_stderr(struct trial *trial) {
    return read_tail(&trial->text, trial->captured[1], MAX_OUTPUT_BYTES);
}

static void show_stderr(struct trial *trial, struct diagnostics *diag) {
    struct span rest = read_tail(&trial->text, trial->captured[1], STDERR_BYTES_SHOWN);
    struct span line;
    while (span_split(&rest, '\n', &line))
        if (span_trim(line).length)
            diagnostics_warn(diag, "stderr: %.*s", SPAN_ARGS(span_trim(line)));
}

struct reading {
    struct trial *trial;
    struct arena *arena;
    uint64_t after;
    const char *tenant;
};

static bool keep_request(void *context, const struct event *event) {
    const struct reading *reading = context;
    struct buffer raw = {0}, line = {0};
    if (strcmp(reading->tenant, DEFAULT_TENANT) != 0)
        buffer_format(&raw, "[%s] ", reading->tenant);
    event_describe(&raw, event);
    masking_add_error(&line, span_of_buffer(&raw));
    buffer_free(&raw);
    const char *text = arena_take(reading->arena, &line);
    struct trial_request *request = arena_alloc(reading->arena, sizeof *request);
    if (request)
        *request = (struct trial_request){event->number, .time = event->time, .is_v3 = event->is_v3,
                                          .line = text};
    field_list_append(reading->arena, &reading->trial->requests, request);
    return !reading->arena->failed;
}

static void read_tenant(const struct call *call, void *context) {
    struct reading *reading = context;
    uint64_t dropped;
    reading->tenant = call->tenant;
    service_each_event(&dropped, call, (struct event_filter){.after = reading->after}, keep_request,
                       reading);
}

static bool read_tenants(const struct call *call, void *reading) {
    return service_each_tenant(call, 0, read_tenant, reading);
}

static int by_number(const void *a, const void *b) {
    uint64_t first = (*(const struct trial_request *const *)a)->number;
    uint64_t second = (*(const struct trial_request *const *)b)->number;
    return (first > second) - (first < second);
}

bool trial_read_requests(struct grader *grader, struct trial *trial) {
    struct reading reading = {trial, &grader->arena, .after = trial->after_request};
    struct call call = {trial->mock->service, ALL_TENANTS, &grader->arena, .diag = &grader->diag};
    if (!service_run_in_turn(&call, read_tenants, &reading))
        return false;
    if (grader->arena.failed)
        return FAIL_NO_MEMORY(&grader->diag);
    struct trial_request **requests = (struct trial_request **)trial->requests.items;
    if (trial->requests.count)
        qsort(requests, trial->requests.count, sizeof(void *), by_number);
    for (size_t i = 1; i < trial->requests.count; i++)
        requests[i]->gap_sec =
            (double)(requests[i]->time - requests[i - 1]->time) / WDS_TICKS_PER_SEC;
    return true;
}

static void judge(struct grader *grader, struct trial *trial) {
    struct diagnostics *diag = check_begin(&grader->checks);
    grader->checks.started -= trial->seconds; /* so that JUnit gets the time of the command */
    const char *name = grader->judge(grader, trial);
    show_stderr(trial, diag);
    check_end(&grader->checks, "%s", name);
}

/* Waits a little, and keeps the trials within their limits. */
static bool watch(struct grader *grader, struct trial *trials, size_t count, size_t *running) {
    siginfo_t signal;
    if (child_await_signal(&signal))
        return FAIL(&grader->diag, "interrupted");
    for (struct trial *trial = trials; trial < trials + count; trial++) {
        if (!look_at(grader, trial))
            continue;
        if (!grader->end(grader, trial))
            return false;
        *running -= trial->state != TRIAL_RUNS;
        if (!grader->judge)
            stop(trial);
    }
    return true;
}

static bool run_all(struct grader *grader, struct trial *trials) {
    size_t started = 0;
    size_t running = 0;
    bool ok = true;
    child_prepare();
    for (size_t judged = 0; ok && judged < grader->count;) {
        if (judged < started && trials[judged].state != TRIAL_RUNS) {
            if (grader->judge)
                judge(grader, &trials[judged]);
            stop(&trials[judged++]);
        } else if (started < grader->count && running < grader->at_once) {
            trials[started].index = started;
            ok = grader->start(grader, &trials[started++]);
            running++;
        } else {
            ok = watch(grader, &trials[judged], started - judged, &running);
        }
    }
    if (ok && grader->checks.failed > grader->checks.passed)
        grading_hint_at_json_case(trials[0].mock);
    for (size_t i = 0; i < started; i++)
        stop(&trials[i]);
    return ok;
}

bool trials_run(struct grader *grader) {
    struct trial *trials = arena_array(&grader->arena, grader->count, sizeof *trials);
    if (!trials)
        return FAIL_NO_MEMORY(&grader->diag);
    return run_all(grader, trials);
}

int trials_finish(struct grader *grader) {
    arena_free(&grader->arena);
    bool is_written = checks_finish(&grader->checks);
    return is_written && !grader->diag.count && !grader->checks.failed ? EXIT_GOOD : EXIT_BAD_INPUT;
}
