/* Who may call a route, and what CORS tells a browser of that. */
#ifndef SERVER_HTTP_ACCESS_H
#define SERVER_HTTP_ACCESS_H

#include "server/http/request.h"

/* If these two are false, they report why, and set the reply's code and any challenge. */

/* Whether the page that made the request, if any did, may call this part of the server. */
bool access_check_origin(const struct request *request, struct reply *reply);
/* Whether its Host and its credentials will do. */
bool access_is_granted(const struct request *request, struct reply *reply);

/* The request's Origin if it is on loopback or an allowed host; else NULL. */
const char *access_trusted_origin(const struct request *request);
void access_add_cors_headers(const struct request *request, struct reply *reply);
/* Those that only a preflight gets. */
void access_add_preflight_headers(const struct request *request, struct reply *reply);

#endif
