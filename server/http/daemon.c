#include "server/http/daemon.h"

#include "server/http/exchange.h"
#include "server/http/header_room.h"
#include "server/stated_limits.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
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
    struct acceptor twin;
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

static void accept_again(void *context) {
    struct acceptor *acceptor = context;
    loop_watch(acceptor->daemon->loop, &acceptor->watch, &(struct diagnostics){0});
}

static void accept_one(void *context, short events) {
    (void)events;
    struct acceptor *acceptor = context;
    struct daemon *daemon = acceptor->daemon;
    struct sockaddr_in6 client;
    socklen_t size = sizeof client;
    int socket = -1;
    if (open_connections(daemon) < daemon->exchanges.connections.limit + SURPLUS_CONNECTIONS)
        socket =
            accept4(acceptor->watch.descriptor, (struct sockaddr *)&client, &size, SOCK_CLOEXEC);
    if (socket < 0) {
        loop_unwatch(daemon->loop, &acceptor->watch);
        loop_timer_start(daemon->loop, &acceptor->pause, ACCEPT_PAUSE_MS);
        return;
    }
    MHD_add_connection(daemon->http, socket, (struct sockaddr *)&client, size);
    run_within(daemon, 0);
}

/* Does nothing for a socket of -1. */
static bool start_accepting(struct acceptor *out, struct daemon *daemon, int socket,
                            struct diagnostics *diag) {
    *out = (struct acceptor){daemon,
                             {socket, POLLIN, accept_one, out},
                             .pause = {.on_due = accept_again, .context = out}};
    return socket < 0 || loop_watch(daemon->loop, &out->watch, diag);
}

static void stop_accepting(void *context) {
    struct acceptor *acceptor = context;
    if (!acceptor->daemon)
        return;
    loop_unwatch(acceptor->daemon->loop, &acceptor->watch);
    loop_timer_stop(acceptor->daemon->loop, &acceptor->pause);
}

struct opening {
    struct tenant_port *port;
    struct daemon *daemon;
    struct diagnostics *diag;
    bool ok;
};

static void open_port(void *context) {
    struct opening *opening = context;
    struct tenant_port *port = opening->port;
    opening->daemon->exchanges.has_tenant_ports = true;
    opening->ok =
        start_accepting(&port->acceptor, opening->daemon, port->listener.socket, opening->diag);
}

bool daemon_open_port(struct tenant_port *out, struct daemon *daemon, const char *address,
                      struct diagnostics *diag) {
    struct opening opening = {out, daemon, diag, .ok = false};
    *out = (struct tenant_port){0};
    if (!listener_bind(&out->listener, address, 0, diag) || !listener_listen(&out->listener, diag))
        return false;
    snprintf(out->tenant, sizeof out->tenant, TENANT_OF_PORT, out->listener.port);
    loop_run(daemon->loop, open_port, &opening);
    return opening.ok;
}

void daemon_close_port(struct tenant_port *port) {
    if (port->acceptor.daemon)
        loop_run(port->acceptor.daemon->loop, stop_accepting, &port->acceptor);
    listener_close(&port->listener);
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
        return FAIL(diag, "cannot use the TLS certificate and key: both must be PEM, and the key "
                          "must be unencrypted and match the certificate");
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
    return start_http(daemon, options, diag) &&
           start_accepting(&daemon->twin, daemon, options->listener->twin, diag);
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
    stop_accepting(&daemon->twin);
    loop_timer_stop(daemon->loop, &daemon->next_run);
    exchanges_free(all);
    free(daemon);
}
