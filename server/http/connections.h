/* The open connections: those whose reply is held back, and making room at the limit. */
#ifndef SERVER_HTTP_CONNECTIONS_H
#define SERVER_HTTP_CONNECTIONS_H

#include "server/http/dispatch.h"

#include <sys/queue.h>

#define NEVER INT64_MAX

enum connection_state {
    CONNECTION_ACTIVE,
    CONNECTION_DELAYED,
    CONNECTION_HUNG,
    CONNECTION_EVICTED,
    CONNECTION_STATES
};

struct connection {
    struct MHD_Connection *http;
    int socket;
    enum connection_state state;
    TAILQ_ENTRY(connection) in_state;
    int64_t time_ms; /* active: when its last request ended; delayed: when its reply is due */
    bool is_surplus; /* it came past the limit, and gets only a refusal */
    bool was_left;   /* its client went away while it was held */

    /* The current request. */
    struct buffer body;
    struct refusal refusal;
    bool is_answered; /* all that is left is to deliver */
    struct MHD_Response *response;
    struct step_plan plan;
    int code;
};

struct connections {
    /* Each list is in the order of time_ms. */
    TAILQ_HEAD(connection_list, connection) in[CONNECTION_STATES];
    size_t count, limit; /* evicted ones are not counted */
    int departures;      /* an epoll set, readable when a held connection's client has left */
    int64_t now_ms;
};

bool connections_init(struct connections *all, size_t limit);
void connections_destroy(struct connections *all);

/* NULL without memory. */
struct connection *connection_open(struct connections *all, struct MHD_Connection *http);
void connection_close(struct connections *all, struct connection *connection);
/* Notes that a request has ended, so the connection is the last to be evicted. */
void connection_touch(struct connections *all, struct connection *connection);
/* Suspends it for `delay_ms`, which may be NEVER, or until its client leaves. */
void connection_hold(struct connections *all, struct connection *connection, int64_t delay_ms);

void connections_release_departed(struct connections *all);
void connections_release_all(struct connections *all);
/* Does what is due at now_ms, and returns the time until more is; or NEVER. */
int64_t connections_tend(struct connections *all);

#endif
