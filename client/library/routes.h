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

/* The reply is a list of tasks. */
struct http_request route_crawl(wds_client *client, const wds_server_config *server, const char *id,
                                const struct selection *selection);
/* The reply is a list of strings; in v3, a list of one scrape result, named SOLE_SCRAPE_NAME. */
struct http_request route_scrape(wds_client *client, const wds_server_config *server,
                                 const char *id, const struct selection *selection);
/* Each item is a struct selection with a name. The reply is a list of scrape results. */
struct http_request route_scrape_multiple(wds_client *client, const wds_server_config *server,
                                          const char *id, struct list selections);

#endif
