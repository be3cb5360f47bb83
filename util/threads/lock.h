/* A lock that threads get in the order in which they asked. With a plain mutex, a thread that
 * unlocks between slices of a long job would take it straight back, and starve the others. */
#ifndef UTIL_THREADS_LOCK_H
#define UTIL_THREADS_LOCK_H

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct lock {
    atomic_uint next_ticket, serving;
    _Atomic(pthread_t) holder; /* 0 while nobody has it */
    pthread_mutex_t mutex;     /* only for sleeping */
    pthread_cond_t served;
};

void lock_init(struct lock *lock);
void lock_destroy(struct lock *lock);

void lock_acquire(struct lock *lock);
void lock_release(struct lock *lock);

/* Whether this thread has it. For assertions. */
static inline bool lock_is_held(const struct lock *lock) {
    return atomic_load_explicit(&lock->holder, memory_order_relaxed) == pthread_self();
}

/* These two are for the holder. */
bool lock_has_waiters(struct lock *lock);
/* Lets every thread that is waiting go first. */
void lock_yield(struct lock *lock);

#endif
