/* The URL that the client asked for, as it looks from outside any proxy. */
#ifndef SERVER_HTTP_REQUEST_URL_H
#define SERVER_HTTP_REQUEST_URL_H

#include "server/http/request.h"

/* These two are NULL without memory. */
const char *request_url(const struct request *request);
/* The same with another query, which starts with its question mark. */
const char *request_url_with(const struct request *request, const char *query);

/* The host that a proxy says it was asked for, with any port; empty if there is none. */
struct span request_forwarded_host(const struct request *request);

#endif
