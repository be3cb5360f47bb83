/* What the step in reply->route_step does to a reply. Without one, these do nothing. */
#ifndef SERVER_HTTP_ROUTE_SCRIPT_H
#define SERVER_HTTP_ROUTE_SCRIPT_H

#include "server/http/request.h"

/* Whether it is an Http or a Drop step. */
bool route_script_fails(const struct reply *reply);
/* Such a step takes the place of whatever the handler gave, an error too. */
void route_script_replace_reply(const struct request *request, struct reply *reply);
/* Once the body is written: adds the step's delay, and makes its cut. */
void route_script_delay_and_cut(struct reply *reply);

#endif
