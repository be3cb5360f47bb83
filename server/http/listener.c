#include "server/http/listener.h"

#include "util/text/span.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BACKLOG = 4096, PORTS_TRIED = 16 };

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

bool listener_resolve_host(struct addrinfo **out, const char *host, int port,
                           struct diagnostics *diag) {
    char name[256], service[16];
    size_t length = strlen(host);
    bool bracketed = length > 2 && host[0] == '[' && host[length - 1] == ']';
    if (bracketed)
        snprintf(name, sizeof name, "%.*s", (int)(length - 2), host + 1);
    else if (text_same_word(host, "localhost")) /* a bare system has no /etc/hosts */
        snprintf(name, sizeof name, "127.0.0.1");
    else
        snprintf(name, sizeof name, "%s", host);
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int result = getaddrinfo(name, service, &hints, out);
    if (result == EAI_MEMORY)
        return FAIL_NO_MEMORY(diag);
    if (result != 0 || !*out)
        return FAIL_AS(diag, CAUSE_SYSTEM, "cannot resolve the host \"%s\": %s", name,
                       gai_strerror(result));
    return true;
}

static bool cannot_listen(const char *host, int port, struct diagnostics *diag) {
    return FAIL_AS(diag, CAUSE_SYSTEM, "cannot listen on %s:%d: %s%s", host, port, strerror(errno),
                   errno == EADDRINUSE ? "; choose another port, or 0 for any free one" : "");
}

/* Sets the listener's port, host and is_loopback from its socket. */
static bool read_bound_address(struct listener *listener) {
    union address address = {0};
    socklen_t size = sizeof address;
    if (getsockname(listener->socket, &address.any, &size) != 0)
        return false;
    if (address.any.sa_family == AF_INET) {
        uint32_t number = ntohl(address.v4.sin_addr.s_addr);
        listener->port = ntohs(address.v4.sin_port);
        listener->is_loopback = number >> 24 == 127;
        if (number == INADDR_ANY)
            address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return inet_ntop(AF_INET, &address.v4.sin_addr, listener->host, sizeof listener->host);
    }
    char text[INET6_ADDRSTRLEN] = "::1";
    listener->port = ntohs(address.v6.sin6_port);
    listener->is_loopback = IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
    if (!IN6_IS_ADDR_UNSPECIFIED(&address.v6.sin6_addr))
        inet_ntop(AF_INET6, &address.v6.sin6_addr, text, sizeof text);
    snprintf(listener->host, sizeof listener->host, "[%s]", text);
    return true;
}

/* The first IPv4 address, else the first of all: IPv4 is what every client tries. */
static const struct addrinfo *choose_address(const struct addrinfo *addresses) {
    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        if (address->ai_family == AF_INET)
            return address;
    return addresses;
}

static void close_socket(int *socket) {
    int error = errno;
    if (*socket >= 0)
        close(*socket);
    *socket = -1;
    errno = error;
}

/* On failure it is -1, and errno says why. */
static int bound_socket(const struct sockaddr *address, socklen_t size) {
    int on = 1;
    int bound = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (bound < 0)
        return -1;
    if (setsockopt(bound, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(bound, address, size) != 0)
        close_socket(&bound);
    return bound;
}

static bool bind_host(struct listener *listener, const char *host, int port,
                      struct diagnostics *diag) {
    struct addrinfo *found;
    if (!listener_resolve_host(&found, host, port, diag))
        return false;
    const struct addrinfo *address = choose_address(found);
    listener->socket = bound_socket(address->ai_addr, address->ai_addrlen);
    bool ok = listener->socket >= 0 && read_bound_address(listener);
    if (!ok)
        cannot_listen(host, port, diag);
    freeaddrinfo(found);
    return ok;
}

/* False only if another program has the port there. A machine without IPv6 needs no twin. */
static bool bind_twin(struct listener *listener) {
    union address address = {.v6 = {.sin6_family = AF_INET6,
                                    .sin6_port = htons((uint16_t)listener->port),
                                    .sin6_addr = IN6ADDR_LOOPBACK_INIT}};
    listener->twin = bound_socket(&address.any, sizeof address.v6);
    return listener->twin >= 0 || errno != EADDRINUSE;
}

bool listener_bind(struct listener *out, const char *host, int port, struct diagnostics *diag) {
    bool wants_twin = !host || text_same_word(host, "localhost") || strcmp(host, "0.0.0.0") == 0;
    *out = NO_LISTENER;
    if (port < 0 || port > 65535)
        return FAIL(diag, "the port must be from 0 to 65535, not %d", port);
    for (int tries_left = port ? 1 : PORTS_TRIED; tries_left > 0; tries_left--) {
        listener_close(out);
        if (!bind_host(out, host ? host : "127.0.0.1", port, diag))
            return false;
        if (!wants_twin || out->host[0] == '[' || bind_twin(out))
            return true;
    }
    diagnostics_warn(diag,
                     "another program is listening on [::1]:%d, so a client that connects to "
                     "localhost may reach that program instead",
                     out->port);
    return true;
}

bool listener_listen(const struct listener *listener, struct diagnostics *diag) {
    if (listen(listener->socket, BACKLOG) != 0)
        return cannot_listen(listener->host, listener->port, diag);
    if (listener->twin >= 0 && listen(listener->twin, BACKLOG) != 0)
        return cannot_listen("[::1]", listener->port, diag);
    return true;
}

void listener_close(struct listener *listener) {
    close_socket(&listener->socket);
    close_socket(&listener->twin);
}
