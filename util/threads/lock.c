#include "util/threads/lock.h"

/* Most holders are done within this many checks, which cost far less than a sleep. */
enum { CHECKS_BEFORE_SLEEP = 2000 };

void lock_init(struct lock *lock) {
    *lock = (struct lock){.mutex = PTHREAD_MUTEX_INITIALIZER, .served = PTHREAD_COND_INITIALIZER};
}

void lock_destroy(struct lock *lock) {
    pthread_cond_destroy(&lock->served);
    pthread_mutex_destroy(&lock->mutex);
}

static void wait_for_ticket(struct lock *lock, unsigned ticket) {
    for (int i = 0; i < CHECKS_BEFORE_SLEEP; i++)
        if (lock->serving == ticket)
            return;
    pthread_mutex_lock(&lock->mutex);
    while (lock->serving != ticket)
        pthread_cond_wait(&lock->served, &lock->mutex);
    pthread_mutex_unlock(&lock->mutex);
}

void lock_acquire(struct lock *lock) {
    assert(!lock_is_held(lock));
    wait_for_ticket(lock, lock->next_ticket++);
    atomic_store_explicit(&lock->holder, pthread_self(), memory_order_relaxed);
}

void lock_release(struct lock *lock) {
    assert(lock_is_held(lock));
    atomic_store_explicit(&lock->holder, 0, memory_order_relaxed);
    unsigned serving = ++lock->serving;
    if (lock->next_ticket == serving)
        return;
    pthread_mutex_lock(&lock->mutex);
    pthread_cond_broadcast(&lock->served);
    pthread_mutex_unlock(&lock->mutex);
}

bool lock_has_waiters(struct lock *lock) { return lock->next_ticket - lock->serving > 1; }

void lock_yield(struct lock *lock) {
    if (!lock_has_waiters(lock))
        return;
    lock_release(lock);
    lock_acquire(lock);
}
