/* Parts of the public calls that the wdsclient program also uses. */
#ifndef CLIENT_LIBRARY_CALLS_H
#define CLIENT_LIBRARY_CALLS_H

#include "client/library/transport.h"

/* The timeouts of one call, and of polling a task to its end. */
enum { DEFAULT_CALL_SEC = 30, DEFAULT_WAIT_SEC = 60 };

/* Reads client->reply as a status. */
wds_error_kind call_read_status(wds_status **out, wds_client *client, wds_error *error);
/* Whether the same call may succeed later. */
bool call_is_worth_retrying(wds_error_kind kind, int http_code);

#endif
