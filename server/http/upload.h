/* Gathering a request's body, within the limits of one body and of all together. `total` counts
 * the bytes of all bodies that are arriving or not yet answered. */
#ifndef SERVER_HTTP_UPLOAD_H
#define SERVER_HTTP_UPLOAD_H

#include "server/http/connections.h"

/* Reads Content-Length. True if the request is to be refused before its body comes. */
bool upload_begin(struct exchange *exchange, struct MHD_Connection *http);
/* Past a limit, sets the exchange's refusal, and throws this and all further bytes away: a reply
 * cannot be queued in the middle of an upload. */
void upload_add(struct exchange *exchange, size_t *total, struct span bytes);
/* Frees the body, and stops counting it. */
void upload_end(struct exchange *exchange, size_t *total);

#endif
