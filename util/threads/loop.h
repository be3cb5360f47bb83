/* An event loop on a thread of its own. Its users hand it descriptors to watch, timers, and calls
 * from other threads. They own those records, so nothing here allocates once the loop is made.
 *
 * Callbacks run on the loop's thread, and must be quick. Watches and timers may be changed on that
 * thread, or while the loop does not run. */
#ifndef UTIL_THREADS_LOOP_H
#define UTIL_THREADS_LOOP_H

#include "util/diagnostics.h"
#include "util/queue.h"

#include <stdint.h>

struct loop_watch {
    int descriptor;
    short events; /* as for poll */
    void (*on_ready)(void *context, short events);
    void *context;
};

/* Set the first two members; the others start at zero. */
struct loop_timer {
    void (*on_due)(void *context);
    void *context;
    bool is_running;
    int64_t due_ms; /* by loop_now_ms */
    uint64_t round; /* of the loop, when it was started */
    struct queue_link link;
};

struct loop_call {
    void (*run)(void *context);
    void *context;
    struct queue_link link;
};

struct loop;

bool loop_new(struct loop **out, struct diagnostics *diag);
bool loop_start(struct loop *loop, struct diagnostics *diag);
/* Returns when the thread has ended. No callback runs after that. These two allow NULL. */
void loop_stop(struct loop *loop);
void loop_free(struct loop *loop);

/* When the loop last woke, in milliseconds that never go back. */
int64_t loop_now_ms(const struct loop *loop);

/* Starts watching, or takes up a change of the descriptor or the events. */
bool loop_watch(struct loop *loop, struct loop_watch *watch, struct diagnostics *diag);
void loop_unwatch(struct loop *loop, const struct loop_watch *watch);

/* Starts or restarts it. It fires once, and never early. */
void loop_timer_start(struct loop *loop, struct loop_timer *timer, int64_t delay_ms);
void loop_timer_stop(struct loop *loop, struct loop_timer *timer);

/* From any thread: has the loop make this call soon. Calls keep their order. */
void loop_post(struct loop *loop, struct loop_call *call);
/* From another thread, while the loop runs: the same, and waits until the call is made. */
void loop_run(struct loop *loop, void (*work)(void *context), void *context);

/* Many sockets that a loop watches as one descriptor. Zeroed, it is closed. */
struct loop_sockets {
    struct loop *loop;
    struct loop_watch watch;
    void (*on_event)(void *context, void *item, uint32_t events);
    void *context;
};

/* `on_event` must not free another item. loop_sockets_close must follow, whatever this returns. */
bool loop_sockets_open(struct loop_sockets *set, struct loop *loop,
                       void (*on_event)(void *context, void *item, uint32_t events), void *context,
                       struct diagnostics *diag);
void loop_sockets_close(struct loop_sockets *set);

/* Has the first of epoll's `events` reported, once. False without memory. */
bool loop_sockets_add(struct loop_sockets *set, int socket, uint32_t events, void *item);
/* Call it before the socket is closed. */
void loop_sockets_remove(struct loop_sockets *set, int socket);

#endif
