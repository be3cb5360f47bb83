/* From a whole request to a reply: tenant, route, access, handler, errors and the event. */
#ifndef SERVER_HTTP_DISPATCH_H
#define SERVER_HTTP_DISPATCH_H

#include "server/http/request.h"

/* A reason to turn a request down before it is looked at. */
struct refusal {
    int16_t code; /* 0: none */
    const char *reason;
};

/* Each of these three finishes the reply, unless it leaves the operation's state other than
 * OPERATION_PERFORMED. */

/* On the HTTP thread. */
void dispatch_begin(struct request *request, struct refusal refusal, struct reply *reply);
/* On a worker, if the operation needs the turn; and again for as long as it waits. */
void dispatch_in_turn(struct request *request, struct reply *reply);
/* For a request that cannot go on, since its client has left or its call has an error. */
void dispatch_give_up(struct request *request, struct reply *reply);

#endif
