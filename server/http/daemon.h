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

#endif
