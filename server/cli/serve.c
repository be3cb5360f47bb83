/* wdsmock serve, and starting a server from the flags, which run shares. */
#include "server/cli/commands.h"

#include "server/stated_limits.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void print_log(void *context, wdsmock_log_level level, const char *line) {
    *(bool *)context |= level == WDSMOCK_LOG_ERROR;
    if (level == WDSMOCK_LOG_REQUEST)
        fprintf(stderr, "%s\n", line);
    else
        program_diagnostics().listener(NULL, level == WDSMOCK_LOG_WARNING, line);
}

static void allow_every_connection(void) {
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

/* By renaming, so that a reader never sees it half written; but a pipe or /dev/stdout stays. */
static bool write_port_file(const char *path, int port) {
    struct diagnostics diag = program_diagnostics();
    struct buffer draft = {0};
    bool in_place = is_special_file(path);
    buffer_format(&draft, in_place ? "%s" : "%s.%ld.tmp", path, (long)getpid());
    FILE *file = fopen(buffer_text(&draft), "we");
    bool ok = file && fprintf(file, "%d\n", port) > 0;
    ok = file && fclose(file) == 0 && ok && (in_place || rename(buffer_text(&draft), path) == 0);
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
    if (!options.tls_cert != !options.tls_key)
        return program_bad_usage("--tls-cert and --tls-key go together");
    if (options.auth && !strchr(options.auth, ':'))
        return program_bad_usage("--auth must be USER:PASSWORD");
    options.port = options.port < 0 ? default_port : options.port;
    options.fixtures = settings->fixtures.items;
    options.fixture_count = settings->fixtures.count;
    options.camel_case = settings->json_case == 1;
    options.log = print_log;
    options.log_context = &has_printed_error;
    allow_every_connection();
    wdsmock_error error;
    if (wdsmock_start(out, &options, &error) != 0) {
        if (!has_printed_error)
            print_log(&has_printed_error, WDSMOCK_LOG_ERROR, error.message);
        return EXIT_BAD_INPUT;
    }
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
}

static volatile sig_atomic_t is_serving, is_stopping;

/* PID 1 ignores a signal that has no handler, so one is needed even while fixtures load. */
static void on_stop_signal(int number) {
    (void)number;
    if (!is_serving)
        _exit(EXIT_GOOD);
    is_stopping = 1;
}

int command_serve(void *settings, struct strings operands) {
    (void)operands;
    struct sigaction action = {.sa_handler = on_stop_signal};
    sigset_t stop_signals, while_waiting;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigprocmask(SIG_UNBLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    wdsmock *mock = NULL;
    int code = serve_start(&mock, settings, DEFAULT_PORT);
    if (code != EXIT_GOOD)
        return code;
    sigprocmask(SIG_BLOCK, &stop_signals, &while_waiting);
    is_serving = 1;
    printf("wdsmock is listening on %s\n", wdsmock_url(mock));
    fflush(stdout);
    clearerr(stdout); /* nobody need be reading */
    while (!is_stopping)
        sigsuspend(&while_waiting);
    serve_stop(mock, settings);
    return EXIT_GOOD;
}
