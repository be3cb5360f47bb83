/* Who may call a route. */
#ifndef SERVER_HTTP_ACCESS_H
#define SERVER_HTTP_ACCESS_H

#include "server/http/request.h"

/* If not, it reports why, and sets the reply's code and any challenge. */
bool access_is_granted(const struct request *request, enum area area, struct reply *reply);

#endif
