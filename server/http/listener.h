/* The listening socket. We make it ourselves, so that a failure can name its cause. Where clients
 * will come by the name localhost, it has a twin at [::1]. */
#ifndef SERVER_HTTP_LISTENER_H
#define SERVER_HTTP_LISTENER_H

#include "util/diagnostics.h"

#include <netinet/in.h>

struct listener {
    int socket, twin; /* each is -1 if there is none */
    int port;
    bool is_loopback;
    char host[INET6_ADDRSTRLEN + 2]; /* where a local client reaches it, as written in a URL */
};

#define NO_LISTENER ((struct listener){.socket = -1, .twin = -1})

/* Binds the sockets; they accept no connection before listener_listen. A NULL host is this
 * machine's loopback, and port 0 is any free one. listener_close must follow. */
bool listener_bind(struct listener *out, const char *host, int port, struct diagnostics *diag);
bool listener_listen(const struct listener *listener, struct diagnostics *diag);
void listener_close(struct listener *listener);

struct addrinfo;
/* Resolves a name or address, with or without brackets. Release *out with freeaddrinfo. */
bool listener_resolve_host(struct addrinfo **out, const char *host, int port,
                           struct diagnostics *diag);

#endif
