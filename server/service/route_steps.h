/* The scripts of whole routes. */
#ifndef SERVER_SERVICE_ROUTE_STEPS_H
#define SERVER_SERVICE_ROUTE_STEPS_H

#include "server/service/polls.h"

/* If the route has a script, sets *out to the step that answers a request; service_end_poll must
 * follow for that. The script moves on if the request `counts`. */
bool service_take_route_step(struct poll **out, const struct call *call, enum scripted_route route,
                             bool counts);

#endif
