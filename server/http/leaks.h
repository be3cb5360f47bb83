/* Noticing a client that opens a connection for each poll, and never closes it. */
#ifndef SERVER_HTTP_LEAKS_H
#define SERVER_HTTP_LEAKS_H

#include "server/http/connections.h"

/* Each takes the map of all leaks, which starts zeroed and is empty once all have closed. */

/* The connection's first request, which was about this task, is getting its reply. */
void leaks_note_first_reply(struct map *leaks, struct connection *connection,
                            const struct call *call, const char *task);
/* It has begun another request. */
void leaks_note_reuse(struct map *leaks, struct connection *connection);
void leaks_note_close(struct map *leaks, struct connection *connection);

#endif
