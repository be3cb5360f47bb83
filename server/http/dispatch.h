/* From a whole request to a reply: tenant, route, access, handler, errors, journal. */
#ifndef SERVER_HTTP_DISPATCH_H
#define SERVER_HTTP_DISPATCH_H

#include "server/http/request.h"

/* A reason to turn a request down before it is looked at. */
struct refusal {
    int code; /* 0: none */
    const char *reason;
};

/* On the HTTP thread. `reply` starts zeroed, but for its two empty buffers. */
void dispatch_begin(struct request *request, struct refusal refusal, struct reply *reply);
/* On a worker, if the reply needs_turn; and again for as long as it has run_again_ms. */
void dispatch_in_turn(struct request *request, struct reply *reply);
/* On the HTTP thread again: writes any error and the common headers, and logs the request. */
void dispatch_finish(const struct request *request, struct reply *reply);

#endif
