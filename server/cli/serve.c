/* wdsmock serve, and starting a server for run and the checks. */
#include "server/cli/commands.h"

#include "server/cli/verbose.h"
#include "server/library/instance.h"
#include "server/stated_limits.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* On failure, errno says why. */
static bool write_port(const char *path, int port) {
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    bool is_written = fprintf(file, "%d\n", port) > 0;
    bool is_closed = fclose(file) == 0;
    return is_written && is_closed;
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
    bool ok = write_port(buffer_text(&draft), port);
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
