#include "util/threads/workers.h"

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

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

struct worker {
    struct workers *pool;
    pthread_t thread;
    pthread_cond_t woken;
    bool is_idle;
    struct queue_link in_idle;
};

struct workers {
    pthread_mutex_t mutex;
    struct map first_by_key; /* the work that is ready or running, for each key */
    struct queue ready, idle;
    bool is_stopping, is_paused;
    pthread_cond_t resumed;
    atomic_size_t running;
    size_t count, max_threads;
    struct worker all[];
};

struct workers *workers_new(size_t max_threads) {
    struct workers *pool = calloc(1, sizeof *pool + max_threads * sizeof(struct worker));
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->resumed, NULL);
    pool->max_threads = max_threads;
    return pool;
}

static void make_ready(struct workers *pool, struct work *work) {
    map_add(&pool->first_by_key, &work->link);
    if (work->waiter)
        pthread_cond_signal(work->waiter);
    else
        queue_append(&pool->ready, &work->in_line);
}

static void pass_key_on(struct workers *pool, struct work *finished) {
    map_remove(&pool->first_by_key, &finished->link);
    struct queue_link *link = queue_pop(&finished->followers);
    if (!link)
        return;
    struct work *next = CONTAINER_OF(link, struct work, in_line);
    next->followers = finished->followers;
    make_ready(pool, next);
}

/* The worker that rested last is woken first, so a quiet pool keeps to one thread and its heap. */
static void rest_if_nothing_is_ready(struct worker *worker) {
    if (worker->pool->ready.first)
        return;
    worker->is_idle = true;
    queue_insert_after(&worker->pool->idle, NULL, &worker->in_idle);
}

/* Called with the mutex held, which it lets go of meanwhile. */
static void perform(struct worker *worker, struct work *work) {
    struct workers *pool = worker->pool;
    while (pool->is_paused)
        pthread_cond_wait(&pool->resumed, &pool->mutex);
    if (!pool->is_stopping) {
        pool->running++;
        work->thread = pthread_self();
        pthread_mutex_unlock(&pool->mutex);
        work->run(work->context);
        pool->running--;
        pthread_mutex_lock(&pool->mutex);
    }
    pass_key_on(pool, work);
    /* Before `done`, so that work submitted in answer to it needs no new thread. */
    rest_if_nothing_is_ready(worker);
    pthread_mutex_unlock(&pool->mutex);
    work->done(work->context);
    pthread_mutex_lock(&pool->mutex);
}

static void *run_worker(void *context) {
    struct worker *worker = context;
    struct workers *pool = worker->pool;
    pthread_mutex_lock(&pool->mutex);
    while (!worker->is_idle || !pool->is_stopping) {
        if (worker->is_idle)
            pthread_cond_wait(&worker->woken, &pool->mutex);
        else if (pool->ready.first)
            perform(worker, CONTAINER_OF(queue_pop(&pool->ready), struct work, in_line));
        else
            rest_if_nothing_is_ready(worker);
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

/* Wakes or starts a thread. If it cannot, a busy one will do, so this fails only if there is none.
 */
static bool find_thread(struct workers *pool, struct diagnostics *diag) {
    struct queue_link *idle = queue_pop(&pool->idle);
    if (idle) {
        struct worker *worker = CONTAINER_OF(idle, struct worker, in_idle);
        worker->is_idle = false;
        pthread_cond_signal(&worker->woken);
        return true;
    }
    if (pool->count == pool->max_threads)
        return true;
    struct diagnostics ignored = {0};
    struct worker *worker = &pool->all[pool->count];
    *worker = (struct worker){.pool = pool, .woken = PTHREAD_COND_INITIALIZER};
    if (thread_start(&worker->thread, run_worker, worker, pool->count ? &ignored : diag))
        pool->count++;
    return pool->count > 0;
}

bool workers_submit(struct workers *pool, struct work *work, struct diagnostics *diag) {
    bool ok = true;
    work->followers = (struct queue){0};
    work->thread = 0;
    pthread_mutex_lock(&pool->mutex);
    struct work *first = map_find(&pool->first_by_key, work->link.key);
    if (first)
        queue_append(&first->followers, &work->in_line);
    else if (find_thread(pool, diag))
        make_ready(pool, work);
    else
        ok = false;
    pthread_mutex_unlock(&pool->mutex);
    return ok;
}

struct awaited {
    void (*run)(void *context);
    void *context;
    sem_t finished;
};

static void run_awaited(void *context) {
    struct awaited *awaited = context;
    awaited->run(awaited->context);
}

static void finish_awaited(void *context) {
    struct awaited *awaited = context;
    sem_post(&awaited->finished);
}

bool workers_run(struct workers *pool, const char *key, void (*run)(void *context), void *context,
                 struct diagnostics *diag) {
    struct awaited awaited = {.run = run, .context = context};
    sem_init(&awaited.finished, 0, 0);
    struct work work = {
        .link.key = key, .run = run_awaited, .done = finish_awaited, .context = &awaited};
    bool ok = workers_submit(pool, &work, diag);
    while (ok && sem_wait(&awaited.finished) != 0)
        continue; /* a signal interrupted the wait */
    sem_destroy(&awaited.finished);
    return ok;
}

bool workers_run_here(struct workers *pool, const char *key, void (*run)(void *context),
                      void *context, struct diagnostics *diag) {
    pthread_cond_t has_key = PTHREAD_COND_INITIALIZER;
    struct work work = {.link.key = key, .waiter = &has_key, .thread = pthread_self()};
    pthread_mutex_lock(&pool->mutex);
    struct work *first = map_find(&pool->first_by_key, key);
    if (first && pool->count == 1) { /* no thread could be started for that work */
        pthread_mutex_unlock(&pool->mutex);
        return FAIL_AS(diag, CAUSE_SYSTEM, "cannot start a thread");
    }
    if (first)
        queue_append(&first->followers, &work.in_line);
    else
        make_ready(pool, &work);
    while (map_find(&pool->first_by_key, key) != &work)
        pthread_cond_wait(&has_key, &pool->mutex);
    pthread_mutex_unlock(&pool->mutex);

    run(context);

    pthread_mutex_lock(&pool->mutex);
    pass_key_on(pool, &work);
    if (pool->ready.first && !pool->is_stopping)
        find_thread(pool, diag);
    pthread_mutex_unlock(&pool->mutex);
    pthread_cond_destroy(&has_key);
    return true;
}

static void set_paused(struct workers *pool, bool is_paused) {
    pthread_mutex_lock(&pool->mutex);
    pool->is_paused = is_paused;
    pthread_cond_broadcast(&pool->resumed);
    pthread_mutex_unlock(&pool->mutex);
}

static void sleep_ms(long ms) { nanosleep(&(struct timespec){.tv_nsec = ms * 1000000}, NULL); }

/* Each try waits a tenth longer than the last, so that it also ends if long work keeps coming. */
void workers_pause(struct workers *pool) {
    for (unsigned patience_ms = 10;; patience_ms += patience_ms / 10) {
        set_paused(pool, true);
        for (unsigned ms = 0; ms < patience_ms && pool->running > 1; ms++)
            sleep_ms(1);
        if (pool->running == 1)
            return;
        set_paused(pool, false);
        sleep_ms(10);
    }
}

void workers_resume(struct workers *pool) { set_paused(pool, false); }

bool workers_have_work(struct workers *pool, const char *key) {
    pthread_mutex_lock(&pool->mutex);
    bool has_work = map_find(&pool->first_by_key, key) != NULL;
    pthread_mutex_unlock(&pool->mutex);
    return has_work;
}

bool workers_is_running(struct workers *pool, const char *key) {
    pthread_mutex_lock(&pool->mutex);
    const struct work *work = map_find(&pool->first_by_key, key);
    bool is_running = work && work->thread == pthread_self();
    pthread_mutex_unlock(&pool->mutex);
    return is_running;
}

void workers_free(struct workers *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->mutex);
    pool->is_stopping = true;
    for (size_t i = 0; i < pool->count; i++)
        pthread_cond_signal(&pool->all[i].woken);
    pthread_mutex_unlock(&pool->mutex);
    for (size_t i = 0; i < pool->count; i++) {
        pthread_join(pool->all[i].thread, NULL);
        pthread_cond_destroy(&pool->all[i].woken);
    }
    map_free(&pool->first_by_key, NULL);
    pthread_cond_destroy(&pool->resumed);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}
