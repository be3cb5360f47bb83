#include "server/cli/trial.h"

#include "util/stopwatch.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OUTPUT_BYTES (16 * MIB)
enum { STDERR_BYTES_SHOWN = 600 };

static bool spawn(struct trial *trial, struct strings command, const char *server,
                  const char *argument, struct diagnostics *diag) {
    const char **argv = calloc(command.count + 3, sizeof(char *));
    if (!argv)
        return FAIL_NO_MEMORY(diag);
    memcpy(argv, command.items, command.count * sizeof(char *));
    argv[command.count] = server;
    argv[command.count + 1] = argument;
    bool ok = child_start(&trial->child, argv, environ, trial->captured, diag) == 0;
    free(argv);
    return ok;
}

static void close_captures(const struct trial *trial) {
    close(trial->captured[0]);
    close(trial->captured[1]);
}

bool trial_start(struct trial *trial, struct strings command, const char *server,
                 const char *argument, double timeout_sec, struct diagnostics *diag) {
    /* Files, since a pipe stays open while any grandchild holds it. */
    *trial = (struct trial){
        .captured = {memfd_create("stdout", MFD_CLOEXEC), memfd_create("stderr", MFD_CLOEXEC)},
        .started = stopwatch_seconds(),
        .timeout_sec = timeout_sec};
    if (trial->captured[0] < 0 || trial->captured[1] < 0)
        FAIL(diag, "cannot capture the command's output: %s", strerror(errno));
    else if (spawn(trial, command, server, argument, diag))
        trial->state = TRIAL_RUNS;
    if (trial->state == TRIAL_UNSTARTED)
        close_captures(trial);
    return trial->state == TRIAL_RUNS;
}

static size_t size_of(int file) {
    struct stat about;
    return fstat(file, &about) == 0 ? (size_t)about.st_size : 0;
}

static void look_at(struct trial *trial) {
    if (trial->state != TRIAL_RUNS)
        return;
    trial->seconds = stopwatch_seconds() - trial->started;
    if (child_has_ended(&trial->child))
        trial->state = TRIAL_EXITED;
    else if (trial->seconds > trial->timeout_sec)
        trial->state = TRIAL_TIMED_OUT;
    else if (size_of(trial->captured[0]) + size_of(trial->captured[1]) > MAX_OUTPUT_BYTES)
        trial->state = TRIAL_PRINTED_TOO_MUCH;
    if (trial->state != TRIAL_RUNS)
        child_kill_group(&trial->child);
}

bool trial_await_first(struct trial *trials, size_t count, struct diagnostics *diag) {
    siginfo_t signal;
    while (trials[0].state == TRIAL_RUNS) {
        if (child_await_signal(&signal))
            return FAIL(diag, "interrupted");
        for (size_t i = 0; i < count; i++)
            look_at(&trials[i]);
    }
    return true;
}

bool trial_check_end(const struct trial *trial, struct diagnostics *diag) {
    int status = trial->child.status;
    if (trial->state == TRIAL_RUNS)
        return FAIL(diag, "interrupted");
    if (trial->state == TRIAL_TIMED_OUT)
        return FAIL(diag, "the command timed out after %g s, and was killed", trial->timeout_sec);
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

void trial_show_stderr(struct trial *trial, struct diagnostics *diag) {
    struct span rest = read_tail(&trial->text, trial->captured[1], STDERR_BYTES_SHOWN);
    struct span line;
    while (span_split(&rest, '\n', &line))
        if (span_trim(line).length)
            diagnostics_warn(diag, "stderr: %.*s", SPAN_ARGS(span_trim(line)));
}

void trial_free(struct trial *trial) {
    if (trial->state == TRIAL_RUNS)
        child_kill_group(&trial->child);
    if (trial->state != TRIAL_UNSTARTED)
        close_captures(trial);
    buffer_free(&trial->text);
}
