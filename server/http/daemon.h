/* The HTTP server. It runs libmicrohttpd on our own loop, since the library's epoll thread stalls
 * when 128 events come at once, and has no timers. */
#ifndef SERVER_HTTP_DAEMON_H
#define SERVER_HTTP_DAEMON_H

#include "server/http/listener.h"
#include "server/http/request.h"
#include "util/threads/loop.h"

struct daemon_options {
    struct listener *listener;      /* it listens already; the daemon takes its main socket over */
    const char *tls_cert, *tls_key; /* PEM text, or NULL */
    struct http_settings settings;  /* its texts must outlive the daemon */
    struct service *service;
    struct loop *loop;
};

struct daemon;

/* Call it before the loop starts. On failure *out is NULL. */
bool daemon_start(struct daemon **out, const struct daemon_options *options,
                  struct diagnostics *diag);
/* Drops every connection. Stop the loop and the service first. NULL is allowed. */
void daemon_stop(struct daemon *daemon);

/* libmicrohttpd listens on one socket only, so we accept for it on any other. */
struct acceptor {
    struct daemon *daemon;
    struct loop_watch watch;
    struct loop_timer pause;
};

/* One more port, on which every request is of one tenant, whichever it names. */
struct tenant_port {
    struct listener listener;
    char tenant[16];
    struct acceptor acceptor;
};

/* These two are for another thread, while the loop runs. The port is any free one of the address.
 * `out` must stay where it is, and daemon_close_port must follow, whatever this returns. */
bool daemon_open_port(struct tenant_port *out, struct daemon *daemon, const char *address,
                      struct diagnostics *diag);
void daemon_close_port(struct tenant_port *port);

#endif
