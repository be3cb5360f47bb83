/* Parts of the public calls that wds_task_wait and the wdsclient program also use. */
#ifndef CLIENT_LIBRARY_CALLS_H
#define CLIENT_LIBRARY_CALLS_H

#include "client/library/transport.h"

/* wds_task_status, ending by `deadline` at the latest. */
wds_error_kind call_task_status(wds_status **out, wds_client *client, const wds_download_task *task,
                                double deadline, wds_error *error);
/* Reads client->reply as a status. */
wds_error_kind call_read_status(wds_status **out, wds_client *client, wds_error *error);
/* Whether the same call may succeed later. */
bool wait_is_worth_retrying(wds_error_kind kind, int http_code);

#endif
