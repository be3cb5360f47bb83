/* What lets a page of a trusted origin call the service routes. */
#ifndef SERVER_HTTP_CORS_H
#define SERVER_HTTP_CORS_H

#include "server/http/request.h"

/* The request's Origin if it is on loopback or an allowed host; else NULL. */
const char *cors_trusted_origin(const struct request *request);
void cors_add_headers(const struct request *request, struct reply *reply);
/* Those that only a preflight gets. */
void cors_add_preflight_headers(const struct request *request, struct reply *reply);

#endif
