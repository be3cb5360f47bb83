/* Gathering a request's body, within the limits of one body and of all together. */
#ifndef SERVER_HTTP_UPLOAD_H
#define SERVER_HTTP_UPLOAD_H

#include "server/http/connections.h"

/* Reads Content-Length and Content-Encoding. True if the request is to be refused before its body
 * comes. */
bool upload_begin(struct exchange *exchange, struct MHD_Connection *http);
/* Past a limit, sets the exchange's refusal, and throws this and all further bytes away: a reply
 * cannot be queued in the middle of an upload. Pauses the connection while the workers are behind.
 */
void upload_add(struct connection *connection, struct span bytes);
/* No more will come. Sets the refusal if more should have. */
void upload_check_whole(struct exchange *exchange);
/* The body is whole, and goes to a worker. */
void upload_hand_over(struct connection *connection);
/* Frees the body, and stops counting it. */
void upload_end(struct connection *connection);

#endif
