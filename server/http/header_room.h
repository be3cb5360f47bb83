/* libmicrohttpd keeps the headers of a request and of its reply in one block of memory. If the
 * reply's do not fit, it closes the connection without a word. So we work that out beforehand. */
#ifndef SERVER_HTTP_HEADER_ROOM_H
#define SERVER_HTTP_HEADER_ROOM_H

#include "server/http/request.h"

/* The bytes that the request leaves for the headers of its reply. */
size_t header_room_left_by(const struct request *request);
/* Whether the headers of some scripted step might not fit. */
bool header_room_is_short(const struct request *request);
/* Whether the reply's headers fit. If not, it reports that, and sets the reply's code. */
bool header_room_check(const struct request *request, struct reply *reply);

#endif
