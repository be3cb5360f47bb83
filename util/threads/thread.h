/* Starting a thread inside someone else's program. */
#ifndef UTIL_THREADS_THREAD_H
#define UTIL_THREADS_THREAD_H

#include "util/diagnostics.h"

#include <pthread.h>

/* The thread blocks every signal, so neither the host's handlers nor SIGPIPE run on it. A
 * `stack_size` of 0 is the system's default. */
bool thread_start(pthread_t *out, size_t stack_size, void *(*run)(void *context), void *context,
                  struct diagnostics *diag);

#endif
