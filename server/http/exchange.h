/* libmicrohttpd's callbacks: gathering a request, and delivering its reply, late or not at all. */
#ifndef SERVER_HTTP_EXCHANGE_H
#define SERVER_HTTP_EXCHANGE_H

#include "server/http/connections.h"
#include "util/stopwatch.h"

#include <microhttpd.h>
#include <pthread.h>

/* The context of every callback. Only the loop's thread uses it. */
struct exchanges {
    struct world *world;
    pthread_mutex_t *state_lock;
    struct http_settings settings;
    struct connections connections;
    size_t uploading_bytes;
    char surplus_reason[96];
    /* Reused from request to request. */
    struct arena arena;
    struct buffer body, warnings;
};

enum MHD_Result on_request(void *context, struct MHD_Connection *http, const char *path,
                           const char *method, const char *version, const char *upload,
                           size_t *upload_size, void **state);
void on_request_end(void *context, struct MHD_Connection *http, void **state,
                    enum MHD_RequestTerminationCode why);
void on_connection(void *context, struct MHD_Connection *http, void **state,
                   enum MHD_ConnectionNotificationCode what);

static inline int64_t monotonic_ms(void) { return (int64_t)(stopwatch_seconds() * 1000); }

#endif
