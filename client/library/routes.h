/* The request for each call, in the client's API generation and format. A URL lives in
 * client->scratch, and is NULL without memory. */
#ifndef CLIENT_LIBRARY_ROUTES_H
#define CLIENT_LIBRARY_ROUTES_H

#include "client/library/transport.h"

/* Each starts a new call: it clears client->scratch, and sets the deadline from the timeout. */
struct http_request route_ready(wds_client *client);
struct http_request route_status(wds_client *client, const wds_server_config *server,
                                 const char *id);
struct http_request route_start(wds_client *client, const struct job_config *job);

#endif
