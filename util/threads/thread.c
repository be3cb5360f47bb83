#include "util/threads/thread.h"

#include <signal.h>
#include <string.h>

/* The system's default may be anything, and on musl it is only 128 KiB. A parser's process takes
 * 512 KiB of it, and the host's thread-local data takes its share too. */
#define STACK_SIZE (2 * MIB)

bool thread_start(pthread_t *out, void *(*run)(void *context), void *context,
                  struct diagnostics *diag) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);

    sigset_t every, before;
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &before);
    int error = pthread_create(out, &attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (error)
        return FAIL_AS(diag, CAUSE_SYSTEM, "cannot start a thread: %s", strerror(error));
    return true;
}
