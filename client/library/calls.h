/* Parts of the public calls that the other calls and the wdsclient program also use. */
#ifndef CLIENT_LIBRARY_CALLS_H
#define CLIENT_LIBRARY_CALLS_H

#include "client/library/transport.h"

/* The timeouts of one call, and of polling a task to its end. */
enum { DEFAULT_CALL_SEC = 30, DEFAULT_WAIT_SEC = 60 };

/* Whether the text is not NULL or empty, and both formats can carry it. */
bool call_can_send(const char *text);
/* WDS_OK if a request can be made about the task. */
wds_error_kind call_check_task(const wds_download_task *task, wds_error *error);
/* The task's own server, or else the client's. */
const wds_server_config *call_server_of(const wds_client *client, const wds_download_task *task);

/* wds_task_status, ending by `deadline` at the latest. */
wds_error_kind call_task_status(wds_status **out, wds_client *client, const wds_download_task *task,
                                double deadline, wds_error *error);
/* Reads client->reply as a status. */
wds_error_kind call_read_status(wds_status **out, wds_client *client, wds_error *error);
/* Reads client->reply as tasks of `server`. With `urls`, the reply has only an id for each URL. */
wds_error_kind call_read_tasks(wds_task_list **out, wds_client *client,
                               const wds_server_config *server, const wds_string_list *urls,
                               wds_error *error);
/* What `diag` found wrong with client->reply, as an error. */
wds_error_kind call_bad_reply(const wds_client *client, const struct diagnostics *diag,
                              wds_error *error);
/* Whether the same call may succeed later. */
bool wait_is_worth_retrying(wds_error_kind kind, int http_code);

#endif
