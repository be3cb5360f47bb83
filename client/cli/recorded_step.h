/* Turns the reply to one poll into the script step that makes the mock give that reply. */
#ifndef CLIENT_CLI_RECORDED_STEP_H
#define CLIENT_CLI_RECORDED_STEP_H

#include "client/library/transport.h"

#include <jansson.h>

/* `status` is the reply as read, and already redacted if need be; or NULL, and `kind` says why. The
 * result is a new tree, or NULL without memory. */
json_t *recorded_step_of_reply(struct http_reply *reply, wds_error_kind kind, wds_status *status,
                               bool keep_secrets);

#endif
