/* Starting a thread inside someone else's program, and a pool of such threads for long work. Work
 * with the same key runs one at a time, in the order submitted; work with different keys runs side
 * by side. The pool's threads start only when they are needed. */
#ifndef UTIL_THREADS_WORKERS_H
#define UTIL_THREADS_WORKERS_H

#include "util/diagnostics.h"
#include "util/map.h"
#include "util/queue.h"

#include <pthread.h>

/* The thread blocks every signal, so neither the host's handlers nor SIGPIPE run on it. */
bool thread_start(pthread_t *out, void *(*run)(void *context), void *context,
                  struct diagnostics *diag);

struct work {
    struct map_link link; /* set link.key, which must last until `done` */
    void (*run)(void *context);
    /* Called on the same thread after `run`, or in place of it once the pool is stopping. The
     * pool has let go of the work by then. */
    void (*done)(void *context);
    void *context;

    /* The pool's own. */
    struct queue_link in_line;
    struct queue followers; /* later work with the same key */
    pthread_cond_t *waiter; /* in workers_run_here */
    pthread_t thread;       /* 0 until it runs */
};

struct workers;

/* NULL without memory. */
struct workers *workers_new(size_t max_threads);
/* Waits for the work that is running, and skips the rest. NULL is allowed. */
void workers_free(struct workers *pool);

/* From any thread. If this fails, neither `run` nor `done` is called. */
bool workers_submit(struct workers *pool, struct work *work, struct diagnostics *diag);
/* Submits work, and waits until it has run. Never call it from a worker. */
bool workers_run(struct workers *pool, const char *key, void (*run)(void *context), void *context,
                 struct diagnostics *diag);
/* The same for a worker, which runs the work itself, even if the pool is stopping. No two workers
 * may wait for each other's key. */
bool workers_run_here(struct workers *pool, const char *key, void (*run)(void *context),
                      void *context, struct diagnostics *diag);
/* For a worker, one at a time: returns once no other work is running, and lets none begin until
 * workers_resume. While it waits for long work, short work is held up only a little. */
void workers_pause(struct workers *pool);
void workers_resume(struct workers *pool);
/* Whether any work of this key is running or waiting. */
bool workers_have_work(struct workers *pool, const char *key);
/* Whether this thread is running work of this key. For assertions. */
bool workers_is_running(struct workers *pool, const char *key);

#endif
