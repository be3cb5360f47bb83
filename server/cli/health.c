/* wdsmock health: the image has no curl, so the program checks itself. */
#include "server/cli/commands.h"

#include "server/http/listener.h"
#include "util/text/numbers.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

enum { TIMEOUT_SEC = 3, TLS_ALERT = 0x15 };

static bool read_port_file(int *out, const char *path, struct diagnostics *diag) {
    char text[16] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(diag, "not ready: cannot read %s: %s", path, strerror(errno));
    bool has_line = fgets(text, sizeof text, file) != NULL;
    fclose(file);
    if (!has_line || !number_parse_port(out, span_trim(span_of(text))) || *out == 0)
        return FAIL(diag, "not ready: %s holds no port", path);
    return true;
}

/* Connects and asks for /health. On failure, errno says why. */
static bool send_request(int connection, const struct addrinfo *address) {
    static const char request[] = "GET /health HTTP/1.0\r\n\r\n";
    struct timeval timeout = {.tv_sec = TIMEOUT_SEC};
    if (setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0)
        return false;
    if (setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0)
        return false;
    if (connect(connection, address->ai_addr, address->ai_addrlen) != 0)
        return false;
    return send(connection, request, sizeof request - 1, MSG_NOSIGNAL) >= 0;
}

/* NULL if the server is ready, else why not. The request is always plain text. A TLS server that
 * refuses it is ready, since it reads nothing before it has loaded its fixtures. */
static const char *probe(int connection, const struct addrinfo *address, bool tls) {
    char reply[sizeof "HTTP/1.1 200"] = "";
    if (!send_request(connection, address))
        return strerror(errno);
    ssize_t size = recv(connection, reply, sizeof reply - 1, MSG_WAITALL);
    if (size < 0 && errno != ECONNRESET)
        return errno == EAGAIN ? "no answer" : strerror(errno);
    if (tls)
        return size <= 0 || reply[0] == TLS_ALERT ? NULL : "it does not speak TLS";
    if (!span_starts_with(span_of(reply), "HTTP/1.") || !span_ends_with(span_of(reply), " 200"))
        return "it did not answer 200";
    return NULL;
}

/* NULL if the server is ready at any of the addresses, else why not at the last. */
static const char *probe_each(const struct addrinfo *addresses, bool tls) {
    const char *problem = "it has no address";
    for (const struct addrinfo *address = addresses; address && problem;
         address = address->ai_next) {
        int connection = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (connection < 0) {
            problem = strerror(errno);
            continue;
        }
        problem = probe(connection, address, tls);
        close(connection);
    }
    return problem;
}

/* Where a local client reaches a server that was given this --host. */
static const char *host_to_reach(const char *host) {
    if (!host || strcmp(host, "0.0.0.0") == 0)
        return "127.0.0.1";
    if (strcmp(host, "::") == 0 || strcmp(host, "[::]") == 0)
        return "[::1]";
    return host;
}

int command_health(void *context, struct strings operands) {
    (void)operands;
    const struct settings *settings = context;
    struct diagnostics diag = program_diagnostics();
    const char *host = host_to_reach(settings->server.host);
    int port = settings->server.port < 0 ? DEFAULT_PORT : settings->server.port;
    if (port == 0 && !settings->port_file)
        return program_bad_usage("with --port 0, health needs --port-file");
    bool from_file = settings->port_file && settings->server.port <= 0;
    if (from_file && !read_port_file(&port, settings->port_file, &diag))
        return EXIT_BAD_INPUT;
    struct addrinfo *addresses;
    if (!listener_resolve_host(&addresses, host, port, &diag))
        return EXIT_BAD_INPUT;
    const char *problem = probe_each(addresses, settings->server.tls_cert != NULL);
    freeaddrinfo(addresses);
    if (problem) {
        FAIL(&diag, "%s:%d is not ready: %s", host, port, problem);
        return EXIT_BAD_INPUT;
    }
    return EXIT_GOOD;
}
