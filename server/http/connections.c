#include "server/http/connections.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

/* At the limit, a connection that has finished no request for this long gives way to a new one. */
enum { IDLE_GRACE_MS = 1000, EVENTS_AT_ONCE = 256 };

bool connections_init(struct connections *all, size_t limit) {
    *all = (struct connections){.limit = limit, .departures = epoll_create1(EPOLL_CLOEXEC)};
    for (size_t i = 0; i < CONNECTION_STATES; i++)
        TAILQ_INIT(&all->in[i]);
    return all->departures >= 0;
}

void connections_destroy(struct connections *all) {
    if (all->departures >= 0)
        close(all->departures);
}

/* Searches from the end, where nearly every new time belongs. */
static void enter(struct connections *all, struct connection *connection,
                  enum connection_state state, int64_t time_ms) {
    struct connection *before = TAILQ_LAST(&all->in[state], connection_list);
    while (before && before->time_ms > time_ms)
        before = TAILQ_PREV(before, connection_list, in_state);
    connection->state = state;
    connection->time_ms = time_ms;
    if (before)
        TAILQ_INSERT_AFTER(&all->in[state], before, connection, in_state);
    else
        TAILQ_INSERT_HEAD(&all->in[state], connection, in_state);
}

static void move(struct connections *all, struct connection *connection,
                 enum connection_state state, int64_t time_ms) {
    TAILQ_REMOVE(&all->in[connection->state], connection, in_state);
    enter(all, connection, state, time_ms);
}

static void evict_idle(struct connections *all) {
    struct connection *oldest;
    while (all->count > all->limit && (oldest = TAILQ_FIRST(&all->in[CONNECTION_ACTIVE])) &&
           all->now_ms - oldest->time_ms >= IDLE_GRACE_MS) {
        shutdown(oldest->socket, SHUT_RDWR); /* libmicrohttpd then closes it */
        move(all, oldest, CONNECTION_EVICTED, NEVER);
        all->count--;
    }
}

struct connection *connection_open(struct connections *all, struct MHD_Connection *http) {
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return NULL;
    connection->http = http;
    connection->socket =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    enter(all, connection, CONNECTION_ACTIVE, all->now_ms);
    all->count++;
    evict_idle(all);
    connection->is_surplus = all->count > all->limit;
    return connection;
}

void connection_close(struct connections *all, struct connection *connection) {
    TAILQ_REMOVE(&all->in[connection->state], connection, in_state);
    all->count -= connection->state != CONNECTION_EVICTED;
    free(connection);
}

void connection_touch(struct connections *all, struct connection *connection) {
    if (connection->state == CONNECTION_ACTIVE && connection->time_ms != all->now_ms)
        move(all, connection, CONNECTION_ACTIVE, all->now_ms);
}

void connection_hold(struct connections *all, struct connection *connection, int64_t delay_ms) {
    /* libmicrohttpd stops watching a suspended socket, so we watch for its client's leaving. */
    struct epoll_event event = {.events = EPOLLRDHUP, .data.ptr = connection};
    epoll_ctl(all->departures, EPOLL_CTL_ADD, connection->socket, &event);
    all->count += connection->state == CONNECTION_EVICTED;
    if (delay_ms == NEVER)
        move(all, connection, CONNECTION_HUNG, NEVER);
    else
        move(all, connection, CONNECTION_DELAYED,
             all->now_ms + delay_ms + 1); /* now_ms is rounded down */
    MHD_suspend_connection(connection->http);
}

static void release(struct connections *all, struct connection *connection, bool was_left) {
    epoll_ctl(all->departures, EPOLL_CTL_DEL, connection->socket, NULL);
    connection->was_left = was_left;
    move(all, connection, CONNECTION_ACTIVE, all->now_ms);
    MHD_resume_connection(connection->http);
}

void connections_release_departed(struct connections *all) {
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(all->departures, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++)
        release(all, events[i].data.ptr, true);
}

void connections_release_all(struct connections *all) {
    for (enum connection_state state = CONNECTION_DELAYED; state <= CONNECTION_HUNG; state++)
        while (!TAILQ_EMPTY(&all->in[state]))
            release(all, TAILQ_FIRST(&all->in[state]), true);
}

int64_t connections_tend(struct connections *all) {
    struct connection *next;
    int64_t wait_ms = NEVER;
    while ((next = TAILQ_FIRST(&all->in[CONNECTION_DELAYED])) && next->time_ms <= all->now_ms) {
        release(all, next, false);
        wait_ms = 0;
    }
    if (next && wait_ms)
        wait_ms = next->time_ms - all->now_ms;
    evict_idle(all);
    return all->count > all->limit && wait_ms > IDLE_GRACE_MS / 10 ? IDLE_GRACE_MS / 10 : wait_ms;
}
