/* What an answered request leaves behind. */
#ifndef SERVER_HTTP_REQUEST_LOG_H
#define SERVER_HTTP_REQUEST_LOG_H

#include "server/http/request.h"

/* Also notes what was wrong with it. */
void request_log_to_journal(const struct request *request, const struct reply *reply);
/* The settings must have a log_request. */
void request_log_print(const struct request *request, const struct reply *reply);

#endif
