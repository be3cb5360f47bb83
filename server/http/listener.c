#include "server/http/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BACKLOG = 4096 };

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

/* The first IPv4 address, else the first of all: for a name such as localhost, IPv4 is what every
 * client tries. */
static const struct addrinfo *choose_address(const struct addrinfo *addresses) {
    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        if (address->ai_family == AF_INET)
            return address;
    return addresses;
}

/* On failure, errno says why. */
static bool bind_socket(struct listener *listener, const struct addrinfo *address) {
    int on = 1;
    listener->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener->socket < 0)
        return false;
    if (setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0)
        return false;
    if (bind(listener->socket, address->ai_addr, address->ai_addrlen) != 0)
        return false;
    return read_bound_address(listener);
}

bool listener_bind(struct listener *out, const char *host, int port, struct diagnostics *diag) {
    struct addrinfo *found;
    *out = (struct listener){.socket = -1};
    if (port < 0 || port > 65535)
        return FAIL(diag, "the port must be from 0 to 65535, not %d", port);
    if (!listener_resolve_host(&found, host, port, diag))
        return false;
    bool ok = bind_socket(out, choose_address(found));
    if (!ok)
        cannot_listen(host, port, diag);
    freeaddrinfo(found);
    return ok;
}

bool listener_listen(const struct listener *listener, struct diagnostics *diag) {
    if (listen(listener->socket, BACKLOG) != 0)
        return cannot_listen(listener->host, listener->port, diag);
    return true;
}
