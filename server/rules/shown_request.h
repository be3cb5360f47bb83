/* A request of the journal as users get to see it. */
#ifndef SERVER_RULES_SHOWN_REQUEST_H
#define SERVER_RULES_SHOWN_REQUEST_H

#include "server/rules/outcome.h"

/* The headers, with the lines of one that came several times joined. They are in `arena`, which
 * records any lack of memory. */
struct span shown_request_headers(struct span headers, struct arena *arena);

#endif
