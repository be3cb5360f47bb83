/* Keeping SIGPIPE from the host program. Some releases of libcurl let their TLS library raise it,
 * and their only remedy changes how the whole process handles it. */
#ifndef CLIENT_LIBRARY_SIGPIPE_H
#define CLIENT_LIBRARY_SIGPIPE_H

#include <signal.h>
#include <stdbool.h>

struct sigpipe_guard {
    sigset_t mask_before;
    bool was_pending;
};

/* Between these two, a SIGPIPE that this thread causes is thrown away. */
void sigpipe_hold(struct sigpipe_guard *guard);
void sigpipe_release(const struct sigpipe_guard *guard);

#endif
