/* The HTTP server's thread. It runs libmicrohttpd from a loop of our own: the library's own epoll
 * thread stalls when 128 events come at once, and has no timers. */
#ifndef SERVER_HTTP_DAEMON_H
#define SERVER_HTTP_DAEMON_H

#include "server/http/request.h"

#include <pthread.h>

struct daemon_options {
    int socket; /* listening; the loop takes it over, even if it fails to start */
    const char *tls_cert, *tls_key; /* PEM text, or NULL */
    struct http_settings settings;  /* its texts must outlive the loop */
    struct world *world;
    pthread_mutex_t *state_lock;
};

struct daemon;

bool daemon_start(struct daemon **out, const struct daemon_options *options,
                  struct diagnostics *diag);
/* Drops every connection, and returns when the thread has ended. */
void daemon_stop(struct daemon *loop);

#endif
