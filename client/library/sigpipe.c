#include "client/library/sigpipe.h"

#include <pthread.h>
#include <time.h>

static sigset_t only_sigpipe(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

static bool is_pending(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;
}

void sigpipe_hold(struct sigpipe_guard *guard) {
    sigset_t sigpipe = only_sigpipe();
    pthread_sigmask(SIG_BLOCK, &sigpipe, &guard->mask_before);
    guard->was_pending = is_pending();
}

void sigpipe_release(const struct sigpipe_guard *guard) {
    sigset_t sigpipe = only_sigpipe();
    if (!guard->was_pending && is_pending())
        sigtimedwait(&sigpipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &guard->mask_before, NULL);
}
