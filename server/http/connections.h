/* The open connections: holding a reply back, making room at the limit, noticing that a client has
 * left, and letting a slow TLS handshake sleep. */
#ifndef SERVER_HTTP_CONNECTIONS_H
#define SERVER_HTTP_CONNECTIONS_H

#include "server/http/dispatch.h"
#include "util/threads/loop.h"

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
    struct z_stream_s *inflater;          /* if the body is compressed */
    int64_t last_bytes_ms;                /* when a part of the body last came */
    bool is_http_1_0;
    struct refusal refusal;
    struct request_context *context; /* from when the request is whole until its reply is queued */

    bool must_wait;   /* before its handler runs again, or before its reply is sent */
    bool is_answered; /* all that is left is to deliver what follows */
    struct MHD_Response *response;
    bool owns_response; /* else the cache does, and the operation keeps it alive */
};

struct connection {
    struct connections *all;
    struct MHD_Connection *http;
    int socket;
    uint64_t number, request_count;
    enum connection_state state;
    struct queue_link in_state;
    int64_t active_since_ms; /* or since its last request ended */
    struct loop_timer delay;
    bool is_surplus;   /* it came past the limit, and gets only a refusal */
    bool is_abandoned; /* its client left while it was held, or the server is stopping */
    bool is_held;
    bool outlasts_half_close; /* its hold goes on if the client only stops sending */
    struct exchange exchange;

    struct connection_history history;
    bool is_half_closed;
    struct queue_link in_half_closed;
    struct handshake {
        enum { HANDSHAKE_OVER, HANDSHAKE_AWAKE, HANDSHAKE_ASLEEP } state;
        unsigned runs; /* of libmicrohttpd, since it woke */
        struct queue_link link;
    } handshake;
};

struct connections {
    struct queue active; /* the longest idle first */
    struct queue suspended;
    size_t count, limit; /* evicted ones are not counted */
    uint64_t last_number;
    /* Of all bodies that are arriving, and of those that wait for a worker or are with one. */
    size_t arriving_bytes, waiting_bytes;
    struct loop *loop;
    struct loop_timer *next_http_run;
    struct loop_timer next_eviction;

    struct loop_sockets end_of_input; /* has every socket */
    struct queue half_closed;
    struct loop_timer next_reminder;

    bool has_tls;
    struct queue awake, asleep; /* those that have not sent a request yet */
    struct loop_sockets sleeping_sockets;
    struct loop_timer next_waking;
};

/* connections_destroy must follow, whatever this returns. */
bool connections_init(struct connections *all, size_t limit, bool has_tls, struct loop *loop,
                      struct loop_timer *next_http_run, struct diagnostics *diag);
/* Call it whenever libmicrohttpd asks to be run again at once. */
void connections_let_handshakes_sleep(struct connections *all);
/* Leaves none suspended. */
void connections_abandon(struct connections *all);
void connections_destroy(struct connections *all);

/* NULL without memory. */
struct connection *connection_open(struct connections *all, struct MHD_Connection *http);
void connection_close(struct connection *connection);
void connection_begin_request(struct connection *connection);
/* Notes that a request has ended, so the connection is the last to be evicted. */
void connection_touch(struct connection *connection);

/* Has libmicrohttpd leave it alone until connection_resume. */
void connection_suspend(struct connection *connection);
void connection_resume(struct connection *connection);
/* Suspends it for a moment. */
void connection_pause(struct connection *connection);
/* Suspends it for `delay_ms`, which may be NEVER, or until its client leaves. */
void connection_hold(struct connection *connection, int64_t delay_ms);
/* The same, for a reply that is ready. A client that has only stopped sending still gets it. */
void connection_delay_reply(struct connection *connection, int64_t delay_ms);

/* upload.c: gathering a request's body, within the limits of one body and of all together. */

/* Reads Content-Length and Content-Encoding. True if the request is to be refused before its body
 * comes. */
bool upload_begin(struct exchange *exchange, struct MHD_Connection *http);
/* Past a limit, sets the exchange's refusal, and throws this and all further bytes away: a reply
 * cannot be queued in the middle of an upload. Pauses the connection while the workers are behind.
 */
void upload_add(struct connection *connection, struct span bytes);
/* No more will come. Sets the refusal if more should have. */
void upload_check_whole(struct exchange *exchange);
/* The body is whole, and goes to a worker. */
void upload_hand_over(struct connection *connection);
/* Frees the body, and stops counting it. */
void upload_end(struct connection *connection);

#endif
