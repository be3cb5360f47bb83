/* From a whole request to a reply: tenant, route, access, handler, errors, journal. */
#ifndef SERVER_HTTP_DISPATCH_H
#define SERVER_HTTP_DISPATCH_H

#include "server/http/request.h"

/* A reason to turn a request down before it is looked at. */
struct refusal {
    int code; /* 0: none */
    const char *reason;
};

/* `reply` starts zeroed, but for its two empty buffers. */
void dispatch(struct request *request, struct refusal refusal, struct reply *reply);

#endif
