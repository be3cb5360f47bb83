#include "server/http/daemon.h"

#include "server/http/exchange.h"
#include "server/http/header_room.h"
#include "server/stated_limits.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
    ACCEPT_PAUSE_MS = 20,
    SURPLUS_CONNECTIONS = 32, /* accepted past the limit, to be told of it */
    OTHER_DESCRIPTORS = 64
};

struct daemon {
    struct exchanges exchanges;
    struct MHD_Daemon *http;
    struct loop *loop;
    /* Each of these two runs libmicrohttpd. */
    struct loop_watch sockets;
    struct loop_timer next_run;
    /* libmicrohttpd listens on one socket only, so we accept for it on the other. */
    struct loop_watch twin;
    struct loop_timer twin_pause;
};

/* Leaves the path escaped, so that %2F is not a slash until the route is known. */
static size_t keep_escapes(void *context, struct MHD_Connection *http, char *text) {
    (void)context;
    header_room_check_query(http); /* its last call is for the path, after the query is read */
    return strlen(text);
}

static unsigned open_connections(struct daemon *daemon) {
    return MHD_get_daemon_info(daemon->http, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections;
}

static bool will_run_within(const struct daemon *daemon, int64_t wait_ms) {
    const struct loop_timer *timer = &daemon->next_run;
    return timer->is_running && timer->due_ms <= loop_now_ms(daemon->loop) + wait_ms;
}

static void run_within(struct daemon *daemon, int64_t wait_ms) {
    if (!will_run_within(daemon, wait_ms))
        loop_timer_start(daemon->loop, &daemon->next_run, wait_ms);
}

static void run_http(void *context) {
    struct daemon *daemon = context;
    unsigned connections_before = open_connections(daemon);
    MHD_run(daemon->http);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    /* At its limit libmicrohttpd stops listening, and starts again only when it next runs. */
    if (open_connections(daemon) < connections_before)
        run_within(daemon, 0);
    else if (MHD_get_timeout(daemon->http, &wait_ms) == MHD_YES)
        run_within(daemon, (int64_t)wait_ms);
    if (will_run_within(daemon, 0))
        connections_let_handshakes_sleep(&daemon->exchanges.connections);
}

static void on_sockets_ready(void *context, short events) {
    (void)events;
    struct daemon *daemon = context;
    if (will_run_within(daemon, 0)) /* once in a round is enough */
        loop_timer_stop(daemon->loop, &daemon->next_run);
    run_http(daemon);
}

static void watch_twin(void *context) {
    struct daemon *daemon = context;
    loop_watch(daemon->loop, &daemon->twin, &(struct diagnostics){0});
}

static void accept_at_twin(void *context, short events) {
    (void)events;
    struct daemon *daemon = context;
    struct sockaddr_in6 client;
    socklen_t size = sizeof client;
    int socket = -1;
    if (open_connections(daemon) < daemon->exchanges.connections.limit + SURPLUS_CONNECTIONS)
        socket = accept4(daemon->twin.descriptor, (struct sockaddr *)&client, &size, SOCK_CLOEXEC);
    if (socket < 0) {
        loop_unwatch(daemon->loop, &daemon->twin);
        loop_timer_start(daemon->loop, &daemon->twin_pause, ACCEPT_PAUSE_MS);
        return;
    }
    MHD_add_connection(daemon->http, socket, (struct sockaddr *)&client, size);
    run_within(daemon, 0);
}

static bool start_twin(struct daemon *daemon, int socket, struct diagnostics *diag) {
    daemon->twin = (struct loop_watch){socket, POLLIN, accept_at_twin, daemon};
    daemon->twin_pause = (struct loop_timer){.on_due = watch_twin, .context = daemon};
    return socket < 0 || loop_watch(daemon->loop, &daemon->twin, diag);
}

/* The host program's limit on descriptors is respected, never raised. */
static size_t connection_limit(void) {
    struct rlimit files;
    rlim_t reserved = SURPLUS_CONNECTIONS + OTHER_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= MAX_CONNECTIONS + reserved)
        return MAX_CONNECTIONS;
    return files.rlim_cur > 2 * reserved ? files.rlim_cur - reserved : files.rlim_cur / 2;
}

static bool start_http(struct daemon *daemon, const struct daemon_options *options,
                       struct diagnostics *diag) {
    struct exchanges *all = &daemon->exchanges;
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, options->listener->socket, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)all->connections.limit + SURPLUS_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_HEADER_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, MAX_IDLE_SEC, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)exchange_on_request_end, all},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)exchange_on_connection, all},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)header_room_on_target, NULL},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)keep_escapes, NULL},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, NULL},
        /* Without TLS, the list ends here. */
        {options->tls_cert ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
         (void *)options->tls_cert},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->tls_key},
        {MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME;
    if (options->tls_cert)
        flags |= MHD_USE_TLS;
    options->listener->socket = -1; /* libmicrohttpd closes it, even if it fails to start */
    daemon->http = MHD_start_daemon(flags, 0, NULL, NULL, exchange_on_request, all,
                                    MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
    if (!daemon->http && options->tls_cert)
        return FAIL(diag, "cannot use the TLS certificate and key: both must be PEM, the key "
                          "unencrypted and the certificate's own");
    if (!daemon->http)
        return FAIL_AS(diag, CAUSE_SYSTEM, "cannot start the HTTP server: %s", strerror(errno));
    int sockets = MHD_get_daemon_info(daemon->http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    daemon->sockets = (struct loop_watch){sockets, POLLIN, on_sockets_ready, daemon};
    run_within(daemon, 0);
    return loop_watch(daemon->loop, &daemon->sockets, diag);
}

static bool start(struct daemon *daemon, const struct daemon_options *options,
                  struct diagnostics *diag) {
    struct exchanges *all = &daemon->exchanges;
    daemon->loop = options->loop;
    daemon->next_run = (struct loop_timer){.on_due = run_http, .context = daemon};
    all->service = options->service;
    all->settings = options->settings;
    if (!connections_init(&all->connections, connection_limit(), all->settings.tls, daemon->loop,
                          &daemon->next_run, diag))
        return false;
    return start_http(daemon, options, diag) && start_twin(daemon, options->listener->twin, diag);
}

bool daemon_start(struct daemon **out, const struct daemon_options *options,
                  struct diagnostics *diag) {
    struct daemon *daemon = calloc(1, sizeof *daemon);
    *out = NULL;
    if (!daemon)
        return FAIL_NO_MEMORY(diag);
    if (!start(daemon, options, diag)) {
        daemon_stop(daemon);
        return false;
    }
    *out = daemon;
    return true;
}

void daemon_stop(struct daemon *daemon) {
    if (!daemon)
        return;
    struct exchanges *all = &daemon->exchanges;
    /* MHD_stop_daemon aborts if it meets a suspended connection. */
    connections_abandon(&all->connections);
    if (daemon->http)
        MHD_stop_daemon(daemon->http);
    connections_destroy(&all->connections);
    loop_unwatch(daemon->loop, &daemon->sockets);
    loop_unwatch(daemon->loop, &daemon->twin);
    loop_timer_stop(daemon->loop, &daemon->next_run);
    loop_timer_stop(daemon->loop, &daemon->twin_pause);
    exchanges_free(all);
    free(daemon);
}
