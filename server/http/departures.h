/* Noticing that a client has left, where libmicrohttpd does not. It ignores a suspended socket, and
 * it misses an end of input that arrives together with the last bytes. */
#ifndef SERVER_HTTP_DEPARTURES_H
#define SERVER_HTTP_DEPARTURES_H

#include "server/http/connections.h"
#include "util/threads/socket_set.h"

/* It starts zeroed. */
struct departures {
    struct socket_set sockets;
    struct queue half_closed;
    struct loop_timer next_reminder;
};

/* departures_close must follow, whatever this returns. */
bool departures_open(struct departures *all, struct loop *loop, struct diagnostics *diag);
void departures_close(struct departures *all);

void departures_watch(struct departures *all, struct connection *connection);
void departures_forget(struct departures *all, struct connection *connection);

#endif
