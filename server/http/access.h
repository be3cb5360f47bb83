/* Who may call a route. */
#ifndef SERVER_HTTP_ACCESS_H
#define SERVER_HTTP_ACCESS_H

#include "server/http/request.h"

/* If these two are false, they report why, and set the reply's code and any challenge. */
bool access_is_granted(const struct request *request, struct reply *reply);
/* Only the part about which page, if any, is calling a control route. */
bool access_check_origin(const struct request *request, struct reply *reply);

#endif
