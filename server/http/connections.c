#include "server/http/connections.h"

#include <microhttpd.h>
#include <stdlib.h>

/* At the limit, a connection that has finished no request for this long gives way to a new one. */
enum { IDLE_GRACE_MS = 1000 };
enum { PAUSE_MS = 20 };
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

void connection_abandon(struct connection *connection) {
    connection->is_abandoned = true;
    end_hold(connection);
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
    return connection;
}

void connection_close(struct connection *connection) {
    leave_state(connection);
    free(connection);
}

void connection_touch(struct connection *connection) {
    bool is_up_to_date = connection->active_since_ms == loop_now_ms(connection->all->loop);
    if (connection->state == CONNECTION_ACTIVE && !is_up_to_date)
        set_state(connection, CONNECTION_ACTIVE);
}

void connections_init(struct connections *all, size_t limit, struct loop *loop,
                      struct loop_timer *next_http_run) {
    *all = (struct connections){.limit = limit,
                                .loop = loop,
                                .next_http_run = next_http_run,
                                .next_eviction = {.on_due = evict_idle, .context = all}};
}

void connections_abandon_suspended(struct connections *all) {
    while (all->suspended.first)
        connection_abandon(first_of(&all->suspended));
}

void connections_destroy(struct connections *all) {
    loop_timer_stop(all->loop, &all->next_eviction);
}
