/* wdsmock serve, and starting a server for run. */
#include "server/cli/commands.h"
#include "server/stated_limits.h"
#include "util/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* The lines of --verbose and --watch, and a running server's warnings, go to stderr. But a reader
 * that has stopped never stops the server. */

#define VERBOSE_WARNING "wdsmock: warning: "

/* A reader that is only slow loses nothing. One that has stopped is waited for once. */
enum { PATIENCE_MS = 100 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static size_t dropped;

/* A pipe that has any room takes a whole line, but a terminal would block. So that is opened anew:
 * O_NONBLOCK on stderr itself would also reach the shell. */
static int open_output(void) {
    char name[128];
    if (ttyname_r(STDERR_FILENO, name, sizeof name) != 0)
        return STDERR_FILENO;
    int terminal = open(name, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return terminal < 0 ? STDERR_FILENO : terminal;
}

static bool write_while_read(const char *text, size_t length) {
    static struct pollfd output = {.fd = -1, .events = POLLOUT};
    if (output.fd < 0)
        output.fd = open_output();
    for (size_t done = 0; done < length;) {
        if (poll(&output, 1, dropped ? 0 : PATIENCE_MS) == 0)
            return false;
        ssize_t count = write(output.fd, text + done, length - done);
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static bool print_line(const char *prefix, const char *line) {
    struct buffer text = {0};
    buffer_format(&text, "%s%s\n", prefix, line);
    bool ok = !text.failed && write_while_read(text.data, text.size);
    buffer_free(&text);
    return ok;
}

/* Says how many lines were dropped since it last did, if any, and if stderr has room. */
static void verbose_report_dropped(void) {
    char line[128];
    if (dropped == 0)
        return;
    snprintf(line, sizeof line, "dropped %zu line%s of the log, because stderr was not being read",
             dropped, program_plural(dropped));
    if (print_line(VERBOSE_WARNING, line))
        dropped = 0;
}

/* For any thread. Drops the line if stderr has no room for it. */
static void verbose_print(const char *prefix, const char *line) {
    pthread_mutex_lock(&mutex);
    verbose_report_dropped();
    if (dropped > 0 || !print_line(prefix, line))
        dropped++;
    pthread_mutex_unlock(&mutex);
}

static atomic_bool has_started;

static void print_log(void *context, wdsmock_log_level level, const char *line) {
    bool *has_printed_error = context;
    if (level == WDSMOCK_LOG_ERROR)
        *has_printed_error = true;
    if (level == WDSMOCK_LOG_REQUEST)
        verbose_print("", line);
    else if (level == WDSMOCK_LOG_RELOAD)
        verbose_print("wdsmock: ", line);
    else if (level == WDSMOCK_LOG_WARNING && has_started)
        verbose_print(VERBOSE_WARNING, line);
    else
        program_print_diagnostic(level == WDSMOCK_LOG_WARNING, line);
}

/* Makes room for MAX_CONNECTIONS sockets, as far as the hard limit allows. */
static void raise_open_file_limit(void) {
    const rlim_t wanted = MAX_CONNECTIONS + 256;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= wanted)
        return;
    files.rlim_cur = files.rlim_max < wanted ? files.rlim_max : wanted;
    setrlimit(RLIMIT_NOFILE, &files);
}

static bool is_special_file(const char *path) {
    struct stat about;
    return lstat(path, &about) == 0 && !S_ISREG(about.st_mode);
}

/* Writes a draft and renames it, so that a reader never sees half a file. A pipe or /dev/stdout
 * must not be replaced, so it is written in place. */
static bool write_port_file(const char *path, int port) {
    struct diagnostics diag = program_diagnostics();
    struct buffer draft = {0};
    bool in_place = is_special_file(path);
    if (in_place)
        buffer_format(&draft, "%s", path);
    else
        buffer_format(&draft, "%s.%ld.tmp", path, (long)getpid());
    bool ok = program_write_file(buffer_text(&draft), "%d\n", port);
    if (ok && !in_place)
        ok = rename(buffer_text(&draft), path) == 0;
    if (!ok)
        FAIL(&diag, "cannot write the port file %s: %s", path, strerror(errno));
    if (!ok && !in_place)
        unlink(buffer_text(&draft));
    buffer_free(&draft);
    return ok;
}

int serve_start(wdsmock **out, const struct settings *settings, int default_port) {
    static bool has_printed_error;
    wdsmock_options options = settings->server;
    if ((options.tls_cert && !options.tls_key) || (options.tls_key && !options.tls_cert))
        return program_bad_usage("--tls-cert and --tls-key go together");
    if (options.auth && !strchr(options.auth, ':'))
        return program_bad_usage("--auth must be USER:PASSWORD");
    if (options.port < 0)
        options.port = default_port;
    options.fixtures = settings->fixtures.items;
    options.fixture_count = settings->fixtures.count;
    options.sites = settings->sites.items;
    options.site_count = settings->sites.count;
    options.allowed_hosts = settings->allowed_hosts.items;
    options.allowed_host_count = settings->allowed_hosts.count;
    options.pascal_case = settings_want_pascal(settings);
    options.log = print_log;
    options.log_context = &has_printed_error;
    raise_open_file_limit();
    wdsmock_error error;
    if (wdsmock_start(out, &options, &error) != 0) {
        if (!has_printed_error)
            print_log(&has_printed_error, WDSMOCK_LOG_ERROR, error.message);
        return EXIT_BAD_INPUT;
    }
    has_started = true;
    if (settings->port_file && !write_port_file(settings->port_file, wdsmock_port(*out))) {
        wdsmock_stop(*out);
        return EXIT_BAD_INPUT;
    }
    return EXIT_GOOD;
}

void serve_stop(wdsmock *mock, const struct settings *settings) {
    if (settings->port_file && !is_special_file(settings->port_file))
        unlink(settings->port_file);
    wdsmock_stop(mock);
    verbose_report_dropped();
}

static volatile sig_atomic_t is_serving, is_stopping;

/* PID 1 ignores a signal that has no handler, so one is needed even while fixtures load. */
static void on_stop_signal(int number) {
    (void)number;
    if (!is_serving)
        _exit(EXIT_GOOD);
    is_stopping = 1;
}

/* Handles the signals that stop the server, which it puts in `stop_signals`, and ignores those that
 * a failed write raises. */
static void set_up_signals(sigset_t *stop_signals) {
    struct sigaction action = {.sa_handler = on_stop_signal};
    sigemptyset(stop_signals);
    sigaddset(stop_signals, SIGINT);
    sigaddset(stop_signals, SIGTERM);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigprocmask(SIG_UNBLOCK, stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int command_serve(void *settings, struct strings operands) {
    (void)operands;
    sigset_t stop_signals, while_waiting;
    set_up_signals(&stop_signals);

    wdsmock *mock = NULL;
    int code = serve_start(&mock, settings, DEFAULT_PORT);
    if (code != EXIT_GOOD)
        return code;
    sigprocmask(SIG_BLOCK, &stop_signals, &while_waiting);
    is_serving = 1;
    printf("wdsmock is listening on %s\n", wdsmock_url(mock));
    fflush(stdout);
    clearerr(stdout); /* a closed stdout is not an error for a server */
    while (!is_stopping)
        sigsuspend(&while_waiting);
    serve_stop(mock, settings);
    return EXIT_GOOD;
}
