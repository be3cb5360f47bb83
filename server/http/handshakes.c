#include "server/http/handshakes.h"

#include "server/stated_limits.h"

#include <microhttpd.h>
#include <poll.h>
#include <sys/epoll.h>

/* GnuTLS may hold bytes that the socket no longer shows. So libmicrohttpd gets some runs to take
 * them, and no sleep is for ever. */
enum { RUNS_BEFORE_SLEEP = 32, LONGEST_SLEEP_MS = 1000 };

static struct connection *connection_at(struct queue_link *link) {
    return CONTAINER_OF(link, struct connection, handshake.link);
}

void handshakes_begin(struct handshakes *all, struct connection *connection) {
    connection->handshake = (struct handshake){.state = HANDSHAKE_AWAKE};
    queue_append(&all->awake, &connection->handshake.link);
}

void handshakes_end(struct handshakes *all, struct connection *connection) {
    if (connection->handshake.state == HANDSHAKE_AWAKE)
        queue_remove(&all->awake, &connection->handshake.link);
    connection->handshake.state = HANDSHAKE_OVER;
}

static void wake(void *context, void *item, uint32_t events) {
    (void)events;
    struct handshakes *all = context;
    struct connection *connection = item;
    struct loop *loop = connection->all->loop;
    socket_set_remove(&all->sockets, connection->socket);
    queue_remove(&all->asleep, &connection->handshake.link);
    handshakes_begin(all, connection);
    /* Waking restarts libmicrohttpd's own time-out. */
    if (loop_now_ms(loop) - connection->active_since_ms > MAX_IDLE_SEC * 1000)
        shutdown(connection->socket, SHUT_RDWR);
    MHD_resume_connection(connection->http);
    loop_timer_start(loop, connection->all->next_http_run, 0);
}

static void wake_all(void *context) {
    struct handshakes *all = context;
    while (all->asleep.first)
        wake(all, connection_at(all->asleep.first), 0);
}

static bool waits_for_client(const struct connection *connection) {
    struct pollfd socket = {.fd = connection->socket, .events = POLLIN | POLLOUT};
    return poll(&socket, 1, 0) == 1 && socket.revents == POLLOUT;
}

static void put_to_sleep(struct handshakes *all, struct connection *connection) {
    if (!socket_set_add(&all->sockets, connection->socket, EPOLLIN, connection))
        return;
    queue_remove(&all->awake, &connection->handshake.link);
    queue_append(&all->asleep, &connection->handshake.link);
    connection->handshake.state = HANDSHAKE_ASLEEP;
    MHD_suspend_connection(connection->http);
    if (!all->next_waking.is_running)
        loop_timer_start(all->sockets.loop, &all->next_waking, LONGEST_SLEEP_MS);
}

void handshakes_rest_quiet_ones(struct handshakes *all) {
    for (struct queue_link *link = all->awake.first; link;) {
        struct connection *connection = connection_at(link);
        link = link->next;
        connection->handshake.runs++;
        if (connection->handshake.runs % RUNS_BEFORE_SLEEP == 0 && waits_for_client(connection))
            put_to_sleep(all, connection);
    }
}

bool handshakes_open(struct handshakes *all, struct loop *loop, struct diagnostics *diag) {
    all->next_waking = (struct loop_timer){.on_due = wake_all, .context = all};
    return socket_set_open(&all->sockets, loop, wake, all, diag);
}

void handshakes_close(struct handshakes *all) {
    wake_all(all);
    loop_timer_stop(all->sockets.loop, &all->next_waking);
    socket_set_close(&all->sockets);
}
