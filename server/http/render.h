/* The one place where a handler's reply becomes a libmicrohttpd response. */
#ifndef SERVER_HTTP_RENDER_H
#define SERVER_HTTP_RENDER_H

#include "server/http/request.h"

/* NULL without memory. If *is_owned, the caller frees it; else it is the cache's, and lasts until
 * the reply's poll is ended. It may empty the reply's body. */
struct MHD_Response *render_reply(bool *is_owned, struct reply *reply, struct service *service);
/* A response that is still being sent outlives this call. */
void render_free_response(void *response);

#endif
