/* A lock that threads get in the order in which they asked. With a plain mutex, a thread that
 * unlocks between slices of a long job would take it straight back, and starve the others. */
#ifndef UTIL_THREADS_LOCK_H
#define UTIL_THREADS_LOCK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct lock {
    atomic_uint next_ticket, serving;
    pthread_mutex_t mutex; /* only for sleeping */
    pthread_cond_t served;
};

void lock_init(struct lock *lock);
void lock_destroy(struct lock *lock);

void lock_acquire(struct lock *lock);
void lock_release(struct lock *lock);

/* These two are for the holder. */
bool lock_has_waiters(struct lock *lock);
/* Lets every thread that is waiting go first. */
void lock_yield(struct lock *lock);

#endif
