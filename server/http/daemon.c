#include "server/http/daemon.h"

#include "server/http/exchange.h"
#include "server/stated_limits.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    IDLE_TIMEOUT_SEC = 300,
    SURPLUS_CONNECTIONS = 32, /* accepted past the limit, to be told of it */
    OTHER_DESCRIPTORS = 64
};

struct daemon {
    struct exchanges exchanges;
    struct MHD_Daemon *daemon;
    int stop_event;
    pthread_t thread;
    bool has_thread;
};

/* Leaves the path escaped, so that %2F is not a slash until the route is known. */
static size_t keep_escapes(void *context, struct MHD_Connection *http, char *text) {
    (void)context, (void)http;
    return strlen(text);
}

static unsigned open_connections(struct daemon *loop) {
    return MHD_get_daemon_info(loop->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections;
}

static void *run(void *context) {
    struct daemon *loop = context;
    struct connections *connections = &loop->exchanges.connections;
    enum { HTTP, DEPARTURES, STOP };
    struct pollfd watched[] = {
        [HTTP] = {MHD_get_daemon_info(loop->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0},
        [DEPARTURES] = {connections->departures, POLLIN, 0},
        [STOP] = {loop->stop_event, POLLIN, 0}};
    while (!watched[STOP].revents) {
        connections->now_ms = monotonic_ms();
        if (watched[DEPARTURES].revents)
            connections_release_departed(connections);
        unsigned before = open_connections(loop);
        MHD_run(loop->daemon);
        int64_t wait_ms = connections_tend(connections);
        MHD_UNSIGNED_LONG_LONG http_wait_ms;
        if (MHD_get_timeout(loop->daemon, &http_wait_ms) == MHD_YES &&
            http_wait_ms < (uint64_t)wait_ms)
            wait_ms = (int64_t)http_wait_ms;
        /* At its limit libmicrohttpd stops listening, and starts again only when it next runs. */
        if (open_connections(loop) < before)
            wait_ms = 0;
        poll(watched, COUNT_OF(watched), wait_ms > INT_MAX ? -1 : (int)wait_ms);
    }
    connections_release_all(connections); /* MHD_stop_daemon aborts on a suspended one */
    return NULL;
}

/* The host program's limit on descriptors is respected, never raised. */
static size_t connection_limit(void) {
    struct rlimit files;
    rlim_t reserved = SURPLUS_CONNECTIONS + OTHER_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= MAX_CONNECTIONS + reserved)
        return MAX_CONNECTIONS;
    return files.rlim_cur > 2 * reserved ? files.rlim_cur - reserved : files.rlim_cur / 2;
}

static bool start_daemon(struct daemon *loop, const struct daemon_options *options,
                         struct diagnostics *diag) {
    struct exchanges *all = &loop->exchanges;
    struct MHD_OptionItem tls[] = {{options->tls_cert ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END,
                                    0, (void *)options->tls_cert},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->tls_key},
                                   {MHD_OPTION_END, 0, NULL}};
    loop->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (options->tls_cert ? MHD_USE_TLS : 0), 0, NULL,
        NULL, on_request, all, MHD_OPTION_LISTEN_SOCKET, options->socket,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)all->connections.limit + SURPLUS_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_HEADER_BYTES, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_TIMEOUT_SEC, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, all,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, all, MHD_OPTION_UNESCAPE_CALLBACK,
        keep_escapes, NULL, MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    if (loop->daemon)
        return true;
    if (options->tls_cert)
        return FAIL(diag, "cannot use the TLS certificate and key: both must be PEM, the key "
                          "unencrypted and the certificate's own");
    return FAIL_AS(diag, CAUSE_SYSTEM, "cannot start the HTTP server: %s", strerror(errno));
}

/* The thread blocks every signal, so the host's handlers and SIGPIPE never run on it. */
static bool start_thread(struct daemon *loop, struct diagnostics *diag) {
    sigset_t every, before;
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &before);
    int error = pthread_create(&loop->thread, NULL, run, loop);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    loop->has_thread = error == 0;
    return error == 0 || FAIL_AS(diag, CAUSE_SYSTEM, "cannot start a thread: %s", strerror(error));
}

bool daemon_start(struct daemon **out, const struct daemon_options *options,
                  struct diagnostics *diag) {
    struct daemon *loop = calloc(1, sizeof *loop);
    *out = NULL;
    if (!loop) {
        close(options->socket);
        return FAIL_NO_MEMORY(diag);
    }
    struct exchanges *all = &loop->exchanges;
    *all = (struct exchanges){
        .world = options->world, .state_lock = options->state_lock, .settings = options->settings};
    loop->stop_event = eventfd(0, EFD_CLOEXEC);
    bool ok = (connections_init(&all->connections, connection_limit()) && loop->stop_event >= 0) ||
              FAIL_AS(diag, CAUSE_SYSTEM, "cannot start the HTTP server: %s", strerror(errno));
    snprintf(all->surplus_reason, sizeof all->surplus_reason,
             "the limit of %zu connections is reached", all->connections.limit);
    if (!ok)
        close(options->socket);
    if (!ok || !start_daemon(loop, options, diag) || !start_thread(loop, diag)) {
        daemon_stop(loop);
        return false;
    }
    *out = loop;
    return true;
}

void daemon_stop(struct daemon *loop) {
    if (!loop)
        return;
    if (loop->has_thread) {
        eventfd_write(loop->stop_event, 1);
        pthread_join(loop->thread, NULL);
    }
    if (loop->daemon)
        MHD_stop_daemon(loop->daemon);
    if (loop->stop_event >= 0)
        close(loop->stop_event);
    connections_destroy(&loop->exchanges.connections);
    arena_free(&loop->exchanges.arena);
    buffer_free(&loop->exchanges.body);
    buffer_free(&loop->exchanges.warnings);
    free(loop);
}
