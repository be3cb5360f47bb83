#include "server/http/departures.h"

#include <sys/epoll.h>
#include <sys/socket.h>

enum { REMINDER_MS = 20 };

static void end_pointless_hold(struct connection *connection) {
    if (connection->is_held && !connection->outlasts_half_close)
        connection_abandon(connection);
}

static void remind_soon(struct departures *all) {
    if (all->half_closed.first && !all->next_reminder.is_running)
        loop_timer_start(all->sockets.loop, &all->next_reminder, REMINDER_MS);
}

/* Shutting down the reading side loses no bytes. It only wakes libmicrohttpd, which reads on. */
static void remind(void *context) {
    struct departures *all = context;
    for (struct queue_link *link = all->half_closed.first; link; link = link->next) {
        struct connection *connection = CONTAINER_OF(link, struct connection, in_half_closed);
        end_pointless_hold(connection);
        if (connection->state != CONNECTION_SUSPENDED)
            shutdown(connection->socket, SHUT_RD);
    }
    remind_soon(all);
}

static void on_end_of_input(void *context, void *item, uint32_t events) {
    struct departures *all = context;
    struct connection *connection = item;
    if (events & (EPOLLERR | EPOLLHUP))
        connection->outlasts_half_close = false;
    end_pointless_hold(connection);
    connection->is_half_closed = true;
    queue_append(&all->half_closed, &connection->in_half_closed);
    remind_soon(all);
}

bool departures_open(struct departures *all, struct loop *loop, struct diagnostics *diag) {
    all->next_reminder = (struct loop_timer){.on_due = remind, .context = all};
    return socket_set_open(&all->sockets, loop, on_end_of_input, all, diag);
}

void departures_close(struct departures *all) {
    loop_timer_stop(all->sockets.loop, &all->next_reminder);
    socket_set_close(&all->sockets);
}

void departures_watch(struct departures *all, struct connection *connection) {
    socket_set_add(&all->sockets, connection->socket, EPOLLRDHUP, connection);
}

void departures_forget(struct departures *all, struct connection *connection) {
    socket_set_remove(&all->sockets, connection->socket);
    if (connection->is_half_closed)
        queue_remove(&all->half_closed, &connection->in_half_closed);
}
