/* The yardstick for a poll: libmicrohttpd with wdsmock's loop and pool size, which gives every
 * request one prepared reply. Usage: bare_http PORT CONTENT-TYPE BODY */
#include "server/stated_limits.h"
#include "util/threads/loop.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct server {
    struct MHD_Daemon *http;
    struct loop *loop;
    struct loop_timer next_run;
};

/* A reply on the first call for a request would close the connection. */
static enum MHD_Result answer(void *reply, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, /* NOLINT(readability-non-const-parameter) */
                              void **request) {
    bool is_first_call = !*request;
    *request = reply;
    return is_first_call ? MHD_YES : MHD_queue_response(connection, MHD_HTTP_OK, reply);
}

static void run_http(void *context) {
    struct server *server = context;
    MHD_UNSIGNED_LONG_LONG wait_ms;
    MHD_run(server->http);
    if (MHD_get_timeout(server->http, &wait_ms) == MHD_YES)
        loop_timer_start(server->loop, &server->next_run, (int64_t)wait_ms);
}

static void on_sockets_ready(void *server, short events) { run_http(server); }

int main(int count, char **arguments) {
    struct diagnostics diag = {0};
    struct server server = {.next_run = {.on_due = run_http, .context = &server}};
    if (count != 4 || !loop_new(&server.loop, &diag))
        return 1;
    signal(SIGPIPE, SIG_IGN);
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(strlen(arguments[3]), arguments[3], MHD_RESPMEM_PERSISTENT);
    MHD_add_response_header(reply, "Content-Type", arguments[2]);
    struct sockaddr_in address = {AF_INET, htons(strtol(arguments[1], NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    server.http = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, answer, reply,
        MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_HEADER_BYTES, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)MAX_IDLE_SEC, MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, MHD_OPTION_END);
    if (!server.http)
        return 1;
    int sockets = MHD_get_daemon_info(server.http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    struct loop_watch watch = {sockets, POLLIN, on_sockets_ready, &server};
    if (!loop_watch(server.loop, &watch, &diag) || !loop_start(server.loop, &diag))
        return 1;
    pause();
    return 0;
}
