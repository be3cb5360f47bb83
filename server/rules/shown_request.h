/* A request of the journal as users get to see it. */
#ifndef SERVER_RULES_SHOWN_REQUEST_H
#define SERVER_RULES_SHOWN_REQUEST_H

#include "server/rules/outcome.h"

/* Joins the lines of a header that came several times, and masks secrets unless they are to be
 * kept. The new texts are in `arena`. False without memory. */
bool shown_request_make(struct logged_request *request, bool keeps_secrets, struct arena *arena);

#endif
