/* What an answered request leaves behind. */
#ifndef SERVER_HTTP_REQUEST_LOG_H
#define SERVER_HTTP_REQUEST_LOG_H

#include "server/http/request.h"

/* Also notes a finding, if it asked for something unknown. */
void request_log_to_journal(const struct request *request, struct reply *reply);
/* Corrects that, for a reply that was never sent. */
void request_log_unsent(const struct request *request, const struct reply *reply);
/* The settings must have a log_request. */
void request_log_print(const struct request *request, const struct reply *reply);

#endif
