/* The inside of a wdsmock handle. */
#ifndef SERVER_LIBRARY_INSTANCE_H
#define SERVER_LIBRARY_INSTANCE_H

#include "server/http/daemon.h"
#include "server/http/listener.h"
#include "server/wdsmock.h"

struct wdsmock {
    struct world world;
    pthread_mutex_t lock; /* of the world */
    bool has_world;
    struct daemon *loop;
    struct listener listener;
    struct arena texts;
    const char *url;
    void (*log)(void *log_context, wdsmock_log_level level, const char *line);
    void *log_context;
};

/* The result of a public call: 0, or -1 with the first error in `error`. */
int call_result(bool ok, const struct diagnostics *diag, wdsmock_error *error);

#endif
