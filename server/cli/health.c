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
    int64_t port;
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(diag, "not ready: cannot read %s: %s", path, strerror(errno));
    bool ok = fgets(text, sizeof text, file) &&
              number_parse_whole(&port, span_trim(span_of(text))) && port > 0 && port <= 65535;
    fclose(file);
    *out = ok ? (int)port : 0;
    return ok || FAIL(diag, "not ready: %s holds no port", path);
}

/* NULL if the server is ready, else why not. A TLS server is ready if it hangs up on plain text,
 * since it listens only once it has loaded, and only its running loop reads. */
static const char *probe(int connection, const struct addrinfo *address, bool tls) {
    static const char request[] = "GET /health HTTP/1.0\r\n\r\n";
    struct timeval timeout = {.tv_sec = TIMEOUT_SEC};
    char reply[sizeof "HTTP/1.1 200"] = "";
    if (connection < 0 ||
        setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        connect(connection, address->ai_addr, address->ai_addrlen) != 0 ||
        send(connection, request, sizeof request - 1, MSG_NOSIGNAL) < 0)
        return strerror(errno);
    ssize_t size = recv(connection, reply, sizeof reply - 1, MSG_WAITALL);
    if (size < 0 && errno != ECONNRESET)
        return errno == EAGAIN ? "no answer" : strerror(errno);
    if (tls)
        return size <= 0 || reply[0] == TLS_ALERT ? NULL : "it does not speak TLS";
    return span_starts_with(span_of(reply), "HTTP/1.") && span_ends_with(span_of(reply), " 200")
               ? NULL
               : "it did not answer 200";
}

int command_health(void *context, struct strings operands) {
    (void)operands;
    const struct settings *settings = context;
    struct diagnostics diag = program_diagnostics();
    const char *host = settings->server.host;
    int port = settings->server.port < 0 ? DEFAULT_PORT : settings->server.port;
    if (!host || strcmp(host, "0.0.0.0") == 0)
        host = "127.0.0.1";
    else if (strcmp(host, "::") == 0 || strcmp(host, "[::]") == 0)
        host = "[::1]";
    if (port == 0 && !settings->port_file)
        return program_bad_usage("with --port 0, health needs the --port-file");
    struct addrinfo *addresses;
    bool from_file = settings->port_file && settings->server.port <= 0;
    if ((from_file && !read_port_file(&port, settings->port_file, &diag)) ||
        !listener_resolve_host(&addresses, host, port, &diag))
        return EXIT_BAD_INPUT;
    const char *problem = "it has no address";
    for (const struct addrinfo *address = addresses; address && problem;
         address = address->ai_next) {
        int connection = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        problem = probe(connection, address, settings->server.tls_cert != NULL);
        if (connection >= 0)
            close(connection);
    }
    freeaddrinfo(addresses);
    if (problem)
        FAIL(&diag, "%s:%d is not ready: %s", host, port, problem);
    return problem ? EXIT_BAD_INPUT : EXIT_GOOD;
}
