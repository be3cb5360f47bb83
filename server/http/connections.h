/* The open connections: those whose reply is held back, and making room at the limit. */
#ifndef SERVER_HTTP_CONNECTIONS_H
#define SERVER_HTTP_CONNECTIONS_H

#include "server/http/answer.h"

#define NEVER INT64_MAX

enum connection_state {
    CONNECTION_ACTIVE,
    CONNECTION_SUSPENDED,
    CONNECTION_EVICTED /* it is shut down, and libmicrohttpd is about to close it */
};

/* A connection's current request. Zeroed: it has not begun. */
struct exchange {
    struct buffer body;
    size_t declared_bytes;                /* by Content-Length, or 0 */
    size_t arriving_bytes, waiting_bytes; /* its share of the totals */
    struct refusal refusal;
    struct answer *answer; /* from when the request is whole until its reply is queued or delayed */

    bool must_wait;   /* before its handler runs again */
    bool is_answered; /* all that is left is to deliver what follows */
    struct MHD_Response *response;
    bool owns_response; /* else the cache does, and the answer keeps it alive */
    struct step_plan plan;
    int code;
};

struct connection {
    struct connections *all;
    struct MHD_Connection *http;
    int socket;
    enum connection_state state;
    struct queue_link in_state;
    int64_t active_since_ms; /* or since its last request ended */
    struct loop_timer delay;
    bool is_surplus;   /* it came past the limit, and gets only a refusal */
    bool is_abandoned; /* its client left while it was held, or the server is stopping */
    struct exchange exchange;
};

struct connections {
    struct queue active; /* the longest idle first */
    struct queue suspended;
    size_t count, limit; /* evicted ones are not counted */
    struct loop *loop;
    struct loop_timer *next_http_run;
    struct loop_timer next_eviction;
    struct loop_watch departures; /* an epoll set, ready when a held connection's client has left */
};

/* connections_destroy must follow, whatever this returns. */
bool connections_init(struct connections *all, size_t limit, struct loop *loop,
                      struct loop_timer *next_http_run, struct diagnostics *diag);
void connections_abandon_suspended(struct connections *all);
void connections_destroy(struct connections *all);

/* NULL without memory. */
struct connection *connection_open(struct connections *all, struct MHD_Connection *http);
void connection_close(struct connection *connection);
/* Notes that a request has ended, so the connection is the last to be evicted. */
void connection_touch(struct connection *connection);

/* Has libmicrohttpd leave it alone until connection_resume. */
void connection_suspend(struct connection *connection);
void connection_resume(struct connection *connection);
/* Suspends it for a moment. */
void connection_pause(struct connection *connection);
/* Suspends it for `delay_ms`, which may be NEVER, or until its client leaves. */
void connection_hold(struct connection *connection, int64_t delay_ms);

#endif
