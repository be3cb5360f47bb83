/* wdsmock check-client: runs the user's command once for each case. */
#include "server/cli/commands.h"

#include "server/cli/child.h"
#include "server/fixtures/loader.h"
#include "server/grading/compare.h"
#include "server/library/instance.h"
#include "server/service/tasks.h"
#include "util/json/parse.h"
#include "util/program/checks.h"
#include "util/stopwatch.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

EMBED(client_cases, "server/grading/cases.json");

#define MAX_OUTPUT_BYTES (16 * MIB)
enum { DEFAULT_TIMEOUT_SEC = 10, STDERR_BYTES_SHOWN = 600 };

struct grader {
    wdsmock *mock;
    const char **argv;        /* COMMAND SERVER ID */
    const char **id_argument; /* the place of ID in argv */
    double timeout_sec;
    struct strings skipped;
    struct checks checks;
    struct diagnostics diag; /* errors that end the grading, not just one case */

    pthread_mutex_t lock;               /* guards last_request, which the server's thread writes */
    char last_request[DIAGNOSTIC_SIZE]; /* as --verbose logs it */
};

static void keep_request(void *context, wdsmock_log_level level, const char *line) {
    struct grader *grader = context;
    (void)level;
    pthread_mutex_lock(&grader->lock);
    snprintf(grader->last_request, sizeof grader->last_request, "%s", line);
    pthread_mutex_unlock(&grader->lock);
}

static size_t size_of(int file) {
    struct stat about;
    return fstat(file, &about) == 0 ? (size_t)about.st_size : 0;
}

/* Reads at most the last `most` bytes of the file into `out`, and returns them trimmed. */
static struct span read_tail(struct buffer *out, int file, size_t most) {
    size_t size = size_of(file);
    size_t wanted = size < most ? size : most;
    ssize_t got = 0;
    if (buffer_reserve(out, wanted))
        got = pread(file, out->data, wanted, (off_t)(size - wanted));
    out->size = got > 0 ? (size_t)got : 0;
    return span_trim((struct span){buffer_text(out), out->size});
}

/* Waits for the command to end. False if it had to be killed. */
static bool wait_for_command(struct grader *grader, struct child *child, const int captured[2]) {
    struct diagnostics *diag = &grader->checks.diag;
    double deadline = stopwatch_seconds() + grader->timeout_sec;
    siginfo_t signal;
    while (!diag->count) {
        enum child_event event = child_wait(child, &signal);
        if (event == CHILD_ENDED)
            break;
        if (event == CHILD_SIGNALLED) {
            FAIL(diag, "interrupted");
            FAIL(&grader->diag, "interrupted");
        } else if (stopwatch_seconds() > deadline) {
            FAIL(diag, "the command timed out after %g s, and was killed", grader->timeout_sec);
        } else if (size_of(captured[0]) + size_of(captured[1]) > MAX_OUTPUT_BYTES) {
            FAIL(diag, "the command printed over the limit of %zu MiB, and was killed",
                 MAX_OUTPUT_BYTES / MIB);
        }
    }
    child_kill_group(child);
    return !diag->count;
}

static void judge_output(struct diagnostics *diag, const wds_status *expected, struct span output,
                         bool used_v3) {
    struct diagnostics syntax = {.file = "stdout"};
    json_t *printed = parse_json(span_skip_bom(output), JSON_DECODE_INT_AS_REAL, &syntax);
    if (printed)
        compare_status(expected, printed, used_v3, diag);
    else
        FAIL(diag, "the command must print the status as JSON and nothing else; %s",
             output.length ? syntax.first : "it printed nothing");
    json_decref(printed);
}

static void judge(struct grader *grader, const struct fixture *task, int status, struct span output,
                  const char *request) {
    struct diagnostics *diag = &grader->checks.diag;
    const struct step *step = task->steps;
    bool must_fail = step->plan.kind != STEP_STATUS || step->plan.cut_after_bytes != NOT_SET;
    /* .NET and C++ end an uncaught exception with SIGABRT, which is an error and not a crash. */
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGABRT)
        FAIL(diag, "the command crashed: %s", strsignal(WTERMSIG(status)));
    else if (!service_base_task_was_used(grader->mock->service, task->id))
        FAIL(diag, "the command never asked for the status of \"%s\"", task->id);
    else if (must_fail && status == 0)
        FAIL(diag, "expected an error and a non-zero exit, got exit 0 and: %.*s",
             output.length > 200 ? 200 : (int)output.length, output.start);
    else if (!must_fail && status != 0)
        FAIL(diag, "expected a status, but the command failed");
    else if (!must_fail)
        judge_output(diag, &step->status, output, strcasestr(request, "/download-status"));
}

static void run_case(struct grader *grader, const struct fixture *task, const int captured[2]) {
    struct child child;
    struct buffer output = {0};
    char request[sizeof grader->last_request];
    *grader->id_argument = task->id;
    keep_request(grader, WDSMOCK_LOG_REQUEST, "none");
    if (child_start(&child, grader->argv, captured, &grader->diag) != 0)
        return;

    struct diagnostics *diag = check_begin(&grader->checks);
    bool has_ended = wait_for_command(grader, &child, captured);
    pthread_mutex_lock(&grader->lock);
    memcpy(request, grader->last_request, sizeof request);
    pthread_mutex_unlock(&grader->lock);
    if (has_ended)
        judge(grader, task, child.status, read_tail(&output, captured[0], MAX_OUTPUT_BYTES),
              request);

    diagnostics_warn(diag, "case: %s", task->description);
    diagnostics_warn(diag, "last request: %s", request);
    struct span complaint = read_tail(&output, captured[1], STDERR_BYTES_SHOWN);
    if (complaint.length)
        diagnostics_warn(diag, "stderr: %.*s", SPAN_ARGS(complaint));
    check_end(&grader->checks, "%s", task->id);
    buffer_free(&output);
}

static bool take_case(void *context, const struct fixture *task) {
    struct grader *grader = context;
    if (grader->diag.count ||
        strings_index(grader->skipped.items, grader->skipped.count, task->id) >= 0)
        return true;
    /* Files, since a pipe stays open while any grandchild holds it. */
    int captured[] = {memfd_create("stdout", MFD_CLOEXEC), memfd_create("stderr", MFD_CLOEXEC)};

    if (captured[0] < 0 || captured[1] < 0)
        FAIL(&grader->diag, "cannot capture the command's output: %s", strerror(errno));
    else
        run_case(grader, task, captured);
    close(captured[0]);
    close(captured[1]);
    return true;
}

static bool grade(struct grader *grader, struct strings command) {
    char server[32];
    snprintf(server, sizeof server, "wds://127.0.0.1:%d", wdsmock_port(grader->mock));
    grader->argv = calloc(command.count + 3, sizeof(char *)); /* and SERVER, ID, NULL */
    if (!grader->argv)
        return FAIL_NO_MEMORY(&grader->diag);
    memcpy(grader->argv, command.items, command.count * sizeof(char *));
    grader->argv[command.count] = server;
    grader->id_argument = &grader->argv[command.count + 1];
    child_prepare();
    struct diagnostics loading = program_diagnostics();
    struct loader_options options = {.take = take_case, .context = grader, .diag = &loading};
    bool ok = loader_read_text(&options, span_of(client_cases), "cases");
    free(grader->argv);
    return ok && !grader->diag.count;
}

static bool start_server(struct grader *grader) {
    wdsmock_options options = {.version = WDSMOCK_OPTIONS_VERSION,
                               .no_builtins = true,
                               .verbose = true,
                               .log = keep_request,
                               .log_context = grader};
    wdsmock_error error;
    /* The cases are in the base set, since a client may name any tenant. */
    if (instance_start(&grader->mock, &options, client_cases, &error) != 0)
        return FAIL(&grader->diag, "%s", error.message);
    return true;
}

int command_check_client(void *context, struct strings command) {
    const struct settings *settings = context;
    struct grader grader = {
        .timeout_sec = settings->timeout_sec > 0 ? settings->timeout_sec : DEFAULT_TIMEOUT_SEC,
        .skipped = settings->skipped,
        .checks = {.suite = "wdsmock.check-client", .junit_path = settings->junit},
        .diag = program_diagnostics(),
        .lock = PTHREAD_MUTEX_INITIALIZER};
    bool ok = start_server(&grader) && grade(&grader, command);
    wdsmock_stop(grader.mock);
    if (!checks_finish(&grader.checks))
        return EXIT_BAD_INPUT;
    return ok && !grader.checks.failed ? EXIT_GOOD : EXIT_BAD_INPUT;
}
