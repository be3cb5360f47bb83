/* The one place where a handler's reply becomes a libmicrohttpd response. */
#ifndef SERVER_HTTP_RENDER_H
#define SERVER_HTTP_RENDER_H

#include "server/http/request.h"

/* NULL without memory. If *is_cached, the cache owns it; else the caller does. */
struct MHD_Response *render_reply(const struct reply *reply, struct reply_cache *cache,
                                  bool *is_cached);
/* For the cache. A response that is still being sent outlives this call. */
void release_rendered(void *response);

#endif
