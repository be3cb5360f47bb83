/* TLS connections that have not sent a request yet. While a client pauses in its handshake,
 * libmicrohttpd asks to be run again without end. So that connection sleeps until more comes. */
#ifndef SERVER_HTTP_HANDSHAKES_H
#define SERVER_HTTP_HANDSHAKES_H

#include "server/http/connections.h"
#include "util/threads/socket_set.h"

/* It starts zeroed, and may stay so if there is no TLS. */
struct handshakes {
    struct socket_set sockets; /* of those that sleep */
    struct queue awake, asleep;
    struct loop_timer next_waking;
};

/* handshakes_close must follow, whatever this returns. */
bool handshakes_open(struct handshakes *all, struct loop *loop, struct diagnostics *diag);
/* Wakes every connection. */
void handshakes_close(struct handshakes *all);

void handshakes_begin(struct handshakes *all, struct connection *connection);
/* Call it when a request has come, and when the connection closes. */
void handshakes_end(struct handshakes *all, struct connection *connection);
/* Call it whenever libmicrohttpd asks to be run again at once. */
void handshakes_rest_quiet_ones(struct handshakes *all);

#endif
