/* The listening socket. We make it ourselves, so that a failure can name its cause. */
#ifndef SERVER_HTTP_LISTENER_H
#define SERVER_HTTP_LISTENER_H

#include "util/diagnostics.h"

#include <netinet/in.h>

struct listener {
    int socket; /* -1 if there is none */
    int port;
    bool is_loopback;
    char host[INET6_ADDRSTRLEN + 2]; /* where a local client reaches it, as written in a URL */
};

/* Binds the socket; it accepts no connection before listener_listen. Port 0 is any free one. */
bool listener_bind(struct listener *out, const char *host, int port, struct diagnostics *diag);
bool listener_listen(const struct listener *listener, struct diagnostics *diag);

/* Resolves a name or address, with or without brackets. Release *out with freeaddrinfo. */
struct addrinfo;
bool listener_resolve_host(struct addrinfo **out, const char *host, int port,
                           struct diagnostics *diag);

#endif
