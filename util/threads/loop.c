#include "util/threads/loop.h"

#include "util/stopwatch.h"
#include "util/threads/workers.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A user that has many descriptors gathers them in a loop_sockets. */
enum { MAX_WATCHES = 96 };

struct loop {
    const struct loop_watch *watches[MAX_WATCHES]; /* NULL: a free slot */
    struct pollfd polled[MAX_WATCHES];
    size_t slots_used;
    struct queue timers; /* soonest first */
    int64_t now_ms;
    uint64_t round;

    pthread_mutex_t posted_mutex;
    struct queue posted;
    struct loop_watch wake_up; /* an eventfd */

    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;
};

static int64_t read_clock_ms(void) { return (int64_t)(stopwatch_seconds() * 1000); }

int64_t loop_now_ms(const struct loop *loop) { return loop->now_ms; }

/* MAX_WATCHES if it has none. */
static size_t slot_of(const struct loop *loop, const struct loop_watch *watch) {
    size_t slot = 0;
    while (slot < MAX_WATCHES && loop->watches[slot] != watch)
        slot++;
    return slot;
}

bool loop_watch(struct loop *loop, struct loop_watch *watch, struct diagnostics *diag) {
    size_t slot = slot_of(loop, watch);
    if (slot == MAX_WATCHES)
        slot = slot_of(loop, NULL);
    if (slot == MAX_WATCHES)
        return FAIL_AS(diag, CAUSE_CAPACITY, "the limit of %d watched descriptors is reached",
                       MAX_WATCHES);
    loop->watches[slot] = watch;
    loop->polled[slot] = (struct pollfd){.fd = watch->descriptor, .events = watch->events};
    if (slot == loop->slots_used)
        loop->slots_used++;
    return true;
}

void loop_unwatch(struct loop *loop, const struct loop_watch *watch) {
    size_t slot = slot_of(loop, watch);
    if (slot == MAX_WATCHES)
        return;
    loop->watches[slot] = NULL;
    loop->polled[slot] = (struct pollfd){.fd = -1};
}

static struct loop_timer *timer_at(struct queue_link *link) {
    return CONTAINER_OF(link, struct loop_timer, link);
}

void loop_timer_stop(struct loop *loop, struct loop_timer *timer) {
    if (timer->is_running)
        queue_remove(&loop->timers, &timer->link);
    timer->is_running = false;
}

/* The last timer that is due by `due_ms`, or NULL. Most new timers belong at one of the ends. */
static struct queue_link *last_due_by(const struct loop *loop, int64_t due_ms) {
    struct queue_link *link = loop->timers.last;
    if (!link || timer_at(loop->timers.first)->due_ms > due_ms)
        return NULL;
    while (timer_at(link)->due_ms > due_ms)
        link = link->previous;
    return link;
}

void loop_timer_start(struct loop *loop, struct loop_timer *timer, int64_t delay_ms) {
    loop_timer_stop(loop, timer);
    /* One more, since the clock is rounded down. */
    timer->due_ms = delay_ms > 0 ? read_clock_ms() + delay_ms + 1 : loop->now_ms;
    timer->round = loop->round;
    timer->is_running = true;
    queue_insert_after(&loop->timers, last_due_by(loop, timer->due_ms), &timer->link);
}

/* A timer that was started in this round waits for the next, so it cannot starve the descriptors.
 */
static void fire_timers(struct loop *loop) {
    while (loop->timers.first) {
        struct loop_timer *timer = timer_at(loop->timers.first);
        if (timer->due_ms > loop->now_ms || timer->round == loop->round)
            return;
        loop_timer_stop(loop, timer);
        timer->on_due(timer->context);
    }
}

static int ms_until_next_timer(const struct loop *loop) {
    if (!loop->timers.first)
        return -1;
    int64_t left = timer_at(loop->timers.first)->due_ms - read_clock_ms();
    if (left < 0)
        return 0;
    return left < INT_MAX ? (int)left : INT_MAX;
}

void loop_post(struct loop *loop, struct loop_call *call) {
    pthread_mutex_lock(&loop->posted_mutex);
    queue_append(&loop->posted, &call->link);
    pthread_mutex_unlock(&loop->posted_mutex);
    eventfd_write(loop->wake_up.descriptor, 1);
}

struct awaited_call {
    struct loop_call call;
    sem_t is_done;
};

static void run_awaited_call(void *context) {
    struct awaited_call *awaited = context;
    awaited->call.run(awaited->call.context);
    sem_post(&awaited->is_done);
}

void loop_run(struct loop *loop, void (*work)(void *context), void *context) {
    struct awaited_call awaited = {.call = {.run = work, .context = context}};
    struct loop_call call = {.run = run_awaited_call, .context = &awaited};
    sem_init(&awaited.is_done, 0, 0);
    loop_post(loop, &call);
    while (sem_wait(&awaited.is_done) != 0)
        continue;
    sem_destroy(&awaited.is_done);
}

static void run_posted_calls(void *context, short events) {
    (void)events;
    struct loop *loop = context;
    eventfd_t count;
    eventfd_read(loop->wake_up.descriptor, &count);
    pthread_mutex_lock(&loop->posted_mutex);
    struct queue calls = loop->posted;
    loop->posted = (struct queue){0};
    pthread_mutex_unlock(&loop->posted_mutex);
    while (calls.first) {
        struct loop_call *call = CONTAINER_OF(queue_pop(&calls), struct loop_call, link);
        call->run(call->context);
    }
}

static void *run(void *context) {
    struct loop *loop = context;
    while (!loop->is_stopping) {
        int ready = poll(loop->polled, loop->slots_used, ms_until_next_timer(loop));
        loop->now_ms = read_clock_ms();
        loop->round++;
        for (size_t slot = 0; ready > 0 && slot < loop->slots_used; slot++) {
            const struct loop_watch *watch = loop->watches[slot];
            if (loop->polled[slot].revents)
                watch->on_ready(watch->context, loop->polled[slot].revents);
        }
        fire_timers(loop);
    }
    return NULL;
}

bool loop_new(struct loop **out, struct diagnostics *diag) {
    struct loop *loop = calloc(1, sizeof *loop);
    *out = NULL;
    if (!loop)
        return FAIL_NO_MEMORY(diag);
    int wake_up = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_up < 0) {
        FAIL_AS(diag, CAUSE_SYSTEM, "cannot make an event loop: %s", strerror(errno));
        free(loop);
        return false;
    }
    pthread_mutex_init(&loop->posted_mutex, NULL);
    loop->now_ms = read_clock_ms();
    loop->wake_up = (struct loop_watch){wake_up, POLLIN, run_posted_calls, loop};
    *out = loop;
    return loop_watch(loop, &loop->wake_up, diag);
}

bool loop_start(struct loop *loop, struct diagnostics *diag) {
    loop->has_thread = thread_start(&loop->thread, run, loop, diag);
    return loop->has_thread;
}

void loop_stop(struct loop *loop) {
    if (!loop || !loop->has_thread)
        return;
    loop->is_stopping = true;
    eventfd_write(loop->wake_up.descriptor, 1);
    pthread_join(loop->thread, NULL);
    loop->has_thread = false;
}

void loop_free(struct loop *loop) {
    if (!loop)
        return;
    close(loop->wake_up.descriptor);
    pthread_mutex_destroy(&loop->posted_mutex);
    free(loop);
}

enum { EVENTS_AT_ONCE = 256 };

static void report_events(void *context, short ready) {
    (void)ready;
    const struct loop_sockets *set = context;
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(set->watch.descriptor, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++)
        set->on_event(set->context, events[i].data.ptr, events[i].events);
}

bool loop_sockets_open(struct loop_sockets *set, struct loop *loop,
                       void (*on_event)(void *context, void *item, uint32_t events), void *context,
                       struct diagnostics *diag) {
    int descriptor = epoll_create1(EPOLL_CLOEXEC);
    if (descriptor < 0)
        return FAIL_AS(diag, CAUSE_SYSTEM, "cannot watch sockets: %s", strerror(errno));
    *set = (struct loop_sockets){loop, {descriptor, POLLIN, report_events, set}, on_event, context};
    return loop_watch(loop, &set->watch, diag);
}

void loop_sockets_close(struct loop_sockets *set) {
    if (!set->loop)
        return;
    loop_unwatch(set->loop, &set->watch);
    close(set->watch.descriptor);
}

bool loop_sockets_add(struct loop_sockets *set, int socket, uint32_t events, void *item) {
    struct epoll_event event = {.events = events | EPOLLONESHOT, .data.ptr = item};
    return epoll_ctl(set->watch.descriptor, EPOLL_CTL_ADD, socket, &event) == 0;
}

void loop_sockets_remove(struct loop_sockets *set, int socket) {
    epoll_ctl(set->watch.descriptor, EPOLL_CTL_DEL, socket, NULL);
}
