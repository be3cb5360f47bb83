/* Starting a thread inside someone else's program. */
#ifndef UTIL_THREADS_THREAD_H
#define UTIL_THREADS_THREAD_H

#include "util/diagnostics.h"

#include <pthread.h>

/* The thread blocks every signal, so neither the host's handlers nor SIGPIPE run on it. */
bool thread_start(pthread_t *out, void *(*run)(void *context), void *context,
                  struct diagnostics *diag);

#endif
