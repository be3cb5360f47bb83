/* libmicrohttpd's callbacks: having a request answered, here or on a worker, and delivering its
 * reply, late or not at all. */
#ifndef SERVER_HTTP_EXCHANGE_H
#define SERVER_HTTP_EXCHANGE_H

#include "server/http/connections.h"

#include <microhttpd.h>

#define TENANT_OF_PORT "port-%d"

/* The context of every callback. Only the HTTP thread changes it. */
struct exchanges {
    struct service *service;
    struct http_settings settings;
    struct connections connections;
    struct request_context *spare; /* kept, so that a poll allocates nothing */
    char surplus_reason[96];
    bool has_tenant_ports;
};

enum MHD_Result exchange_on_request(void *context, struct MHD_Connection *http, const char *path,
                                    const char *method, const char *version, const char *upload,
                                    size_t *upload_size, void **state);
void exchange_on_request_end(void *context, struct MHD_Connection *http, void **state,
                             enum MHD_RequestTerminationCode why);
void exchange_on_connection(void *context, struct MHD_Connection *http, void **state,
                            enum MHD_ConnectionNotificationCode what);
/* Once no connection is left. */
void exchanges_free(struct exchanges *all);

#endif
