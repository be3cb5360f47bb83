/* libmicrohttpd keeps the headers of a request and of its reply in one block of memory. If the
 * reply's do not fit, it closes the connection without a word. So we work that out beforehand. */
#ifndef SERVER_HTTP_HEADER_ROOM_H
#define SERVER_HTTP_HEADER_ROOM_H

#include "server/http/request.h"

/* libmicrohttpd's callback for the first line of a request. Gives NULL. */
void *header_room_on_target(void *context, const char *target, struct MHD_Connection *http);
/* Call it when libmicrohttpd has read that line's query. */
void header_room_check_query(struct MHD_Connection *http);
/* Whether this is the header that header_room_on_target has added, and not one that was sent. */
bool header_room_added(const char *value);

/* The bytes that the request leaves for the headers of its reply. */
size_t header_room_left_by(const struct request *request);
/* Whether the headers of some scripted step might not fit. */
bool header_room_is_short(const struct request *request);
/* Whether the reply's headers fit. If not, it reports that, and sets the reply's code. */
bool header_room_check(const struct request *request, struct reply *reply);

#endif
