#include "server/http/connections.h"

#include "server/stated_limits.h"

#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>

/* At the limit, a connection that has finished no request for this long gives way to a new one. */
enum { IDLE_GRACE_MS = 1000 };
enum { PAUSE_MS = 20, REMINDER_MS = 20 };
/* A client that has stopped sending looks just like one that has left. Only a reply that is due
 * within this time is kept for it. */
enum { LONGEST_DELAY_AFTER_HALF_CLOSE_MS = 30000 };

static struct connection *first_of(const struct queue *queue) {
    return CONTAINER_OF(queue->first, struct connection, in_state);
}

static void enter_state(struct connection *connection, enum connection_state state) {
    struct connections *all = connection->all;
    connection->state = state;
    if (state == CONNECTION_EVICTED)
        return;
    connection->active_since_ms = loop_now_ms(all->loop);
    queue_append(state == CONNECTION_ACTIVE ? &all->active : &all->suspended,
                 &connection->in_state);
    all->count++;
}

static void leave_state(struct connection *connection) {
    struct connections *all = connection->all;
    if (connection->state == CONNECTION_EVICTED)
        return;
    queue_remove(connection->state == CONNECTION_ACTIVE ? &all->active : &all->suspended,
                 &connection->in_state);
    all->count--;
}

static void set_state(struct connection *connection, enum connection_state state) {
    leave_state(connection);
    enter_state(connection, state);
}

static void evict_idle(void *context) {
    struct connections *all = context;
    while (all->count > all->limit && all->active.first) {
        struct connection *oldest = first_of(&all->active);
        if (loop_now_ms(all->loop) - oldest->active_since_ms < IDLE_GRACE_MS)
            break;
        shutdown(oldest->socket, SHUT_RDWR);
        set_state(oldest, CONNECTION_EVICTED);
    }
    if (all->count > all->limit && !all->next_eviction.is_running)
        loop_timer_start(all->loop, &all->next_eviction, IDLE_GRACE_MS / 10);
}

void connection_suspend(struct connection *connection) {
    set_state(connection, CONNECTION_SUSPENDED);
    MHD_suspend_connection(connection->http);
}

void connection_resume(struct connection *connection) {
    set_state(connection, CONNECTION_ACTIVE);
    MHD_resume_connection(connection->http);
    /* Resuming does not make libmicrohttpd's descriptor ready. */
    loop_timer_start(connection->all->loop, connection->all->next_http_run, 0);
}

void connection_pause(struct connection *connection) {
    loop_timer_start(connection->all->loop, &connection->delay, PAUSE_MS);
    connection_suspend(connection);
}

void connection_hold(struct connection *connection, int64_t delay_ms) {
    connection->is_held = true;
    connection->outlasts_half_close = false;
    if (delay_ms != NEVER)
        loop_timer_start(connection->all->loop, &connection->delay, delay_ms);
    connection_suspend(connection);
}

void connection_delay_reply(struct connection *connection, int64_t delay_ms) {
    connection_hold(connection, delay_ms);
    connection->outlasts_half_close = delay_ms <= LONGEST_DELAY_AFTER_HALF_CLOSE_MS;
}

static void end_hold(void *context) {
    struct connection *connection = context;
    connection->is_held = false;
    loop_timer_stop(connection->all->loop, &connection->delay);
    connection_resume(connection);
}

/* Ends its hold or pause, with no reply. */
static void connection_abandon(struct connection *connection) {
    connection->is_abandoned = true;
    end_hold(connection);
}

/* libmicrohttpd does not notice that a client has left: it ignores a suspended socket, and misses
 * an end of input that arrives together with the last bytes. */

static void end_pointless_hold(struct connection *connection) {
    if (connection->is_held && !connection->outlasts_half_close)
        connection_abandon(connection);
}

static void remind_soon(struct connections *all) {
    if (all->half_closed.first && !all->next_reminder.is_running)
        loop_timer_start(all->loop, &all->next_reminder, REMINDER_MS);
}

/* Shutting down the reading side loses no bytes. It only wakes libmicrohttpd, which reads on. */
static void remind(void *context) {
    struct connections *all = context;
    for (struct queue_link *link = all->half_closed.first; link; link = link->next) {
        struct connection *connection = CONTAINER_OF(link, struct connection, in_half_closed);
        end_pointless_hold(connection);
        if (connection->state != CONNECTION_SUSPENDED)
            shutdown(connection->socket, SHUT_RD);
    }
    remind_soon(all);
}

static void on_end_of_input(void *context, void *item, uint32_t events) {
    struct connections *all = context;
    struct connection *connection = item;
    if (events & (EPOLLERR | EPOLLHUP))
        connection->outlasts_half_close = false;
    end_pointless_hold(connection);
    connection->is_half_closed = true;
    queue_append(&all->half_closed, &connection->in_half_closed);
    remind_soon(all);
}

/* While a client pauses in its TLS handshake, libmicrohttpd asks to be run again without end. So
 * that connection sleeps until more comes. GnuTLS may hold bytes that the socket no longer shows,
 * so libmicrohttpd first gets some runs to take them, and no sleep is for ever. */
enum { RUNS_BEFORE_SLEEP = 32, LONGEST_SLEEP_MS = 1000 };

static struct connection *handshake_at(struct queue_link *link) {
    return CONTAINER_OF(link, struct connection, handshake.link);
}

static void begin_handshake(struct connections *all, struct connection *connection) {
    connection->handshake = (struct handshake){.state = HANDSHAKE_AWAKE};
    queue_append(&all->awake, &connection->handshake.link);
}

static void end_handshake(struct connections *all, struct connection *connection) {
    if (connection->handshake.state == HANDSHAKE_AWAKE)
        queue_remove(&all->awake, &connection->handshake.link);
    connection->handshake.state = HANDSHAKE_OVER;
}

static void wake(void *context, void *item, uint32_t events) {
    (void)events;
    struct connections *all = context;
    struct connection *connection = item;
    loop_sockets_remove(&all->sleeping_sockets, connection->socket);
    queue_remove(&all->asleep, &connection->handshake.link);
    begin_handshake(all, connection);
    /* Waking restarts libmicrohttpd's own time-out. */
    if (loop_now_ms(all->loop) - connection->active_since_ms > MAX_IDLE_SEC * 1000)
        shutdown(connection->socket, SHUT_RDWR);
    MHD_resume_connection(connection->http);
    loop_timer_start(all->loop, all->next_http_run, 0);
}

static void wake_all(void *context) {
    struct connections *all = context;
    while (all->asleep.first)
        wake(all, handshake_at(all->asleep.first), 0);
}

static bool waits_for_client(const struct connection *connection) {
    struct pollfd socket = {.fd = connection->socket, .events = POLLIN | POLLOUT};
    return poll(&socket, 1, 0) == 1 && socket.revents == POLLOUT;
}

static void put_to_sleep(struct connections *all, struct connection *connection) {
    if (!loop_sockets_add(&all->sleeping_sockets, connection->socket, EPOLLIN, connection))
        return;
    queue_remove(&all->awake, &connection->handshake.link);
    queue_append(&all->asleep, &connection->handshake.link);
    connection->handshake.state = HANDSHAKE_ASLEEP;
    MHD_suspend_connection(connection->http);
    if (!all->next_waking.is_running)
        loop_timer_start(all->loop, &all->next_waking, LONGEST_SLEEP_MS);
}

void connections_let_handshakes_sleep(struct connections *all) {
    for (struct queue_link *link = all->awake.first; link;) {
        struct connection *connection = handshake_at(link);
        link = link->next;
        connection->handshake.runs++;
        if (connection->handshake.runs % RUNS_BEFORE_SLEEP == 0 && waits_for_client(connection))
            put_to_sleep(all, connection);
    }
}

struct connection *connection_open(struct connections *all, struct MHD_Connection *http) {
    struct connection *connection = malloc(sizeof *connection);
    if (!connection)
        return NULL;
    all->last_number++;
    *connection = (struct connection){
        .all = all,
        .number = all->last_number,
        .http = http,
        .socket = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .delay = {.on_due = end_hold, .context = connection}};
    enter_state(connection, CONNECTION_ACTIVE);
    evict_idle(all);
    connection->is_surplus = all->count > all->limit;
    loop_sockets_add(&all->end_of_input, connection->socket, EPOLLRDHUP, connection);
    if (all->has_tls)
        begin_handshake(all, connection);
    return connection;
}

void connection_begin_request(struct connection *connection) {
    end_handshake(connection->all, connection);
    connection->request_count++;
}

void connection_close(struct connection *connection) {
    struct connections *all = connection->all;
    end_handshake(all, connection);
    loop_sockets_remove(&all->end_of_input, connection->socket);
    if (connection->is_half_closed)
        queue_remove(&all->half_closed, &connection->in_half_closed);
    leave_state(connection);
    free(connection);
}

void connection_touch(struct connection *connection) {
    bool is_up_to_date = connection->active_since_ms == loop_now_ms(connection->all->loop);
    if (connection->state == CONNECTION_ACTIVE && !is_up_to_date)
        set_state(connection, CONNECTION_ACTIVE);
}

bool connections_init(struct connections *all, size_t limit, bool has_tls, struct loop *loop,
                      struct loop_timer *next_http_run, struct diagnostics *diag) {
    *all = (struct connections){.limit = limit,
                                .loop = loop,
                                .next_http_run = next_http_run,
                                .next_eviction = {.on_due = evict_idle, .context = all},
                                .next_reminder = {.on_due = remind, .context = all},
                                .has_tls = has_tls,
                                .next_waking = {.on_due = wake_all, .context = all}};
    return loop_sockets_open(&all->end_of_input, loop, on_end_of_input, all, diag) &&
           (!has_tls || loop_sockets_open(&all->sleeping_sockets, loop, wake, all, diag));
}

void connections_abandon(struct connections *all) {
    wake_all(all);
    while (all->suspended.first)
        connection_abandon(first_of(&all->suspended));
}

void connections_destroy(struct connections *all) {
    loop_timer_stop(all->loop, &all->next_eviction);
    loop_timer_stop(all->loop, &all->next_reminder);
    loop_timer_stop(all->loop, &all->next_waking);
    loop_sockets_close(&all->end_of_input);
    loop_sockets_close(&all->sleeping_sockets);
}
