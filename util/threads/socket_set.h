/* Many sockets that a loop watches as one descriptor. */
#ifndef UTIL_THREADS_SOCKET_SET_H
#define UTIL_THREADS_SOCKET_SET_H

#include "util/threads/loop.h"

/* Zeroed, it is closed. */
struct socket_set {
    struct loop *loop;
    struct loop_watch watch;
    void (*on_event)(void *context, void *item, uint32_t events);
    void *context;
};

/* `on_event` must not free another item. socket_set_close must follow, whatever this returns. */
bool socket_set_open(struct socket_set *set, struct loop *loop,
                     void (*on_event)(void *context, void *item, uint32_t events), void *context,
                     struct diagnostics *diag);
void socket_set_close(struct socket_set *set);

/* Has the first of epoll's `events` reported, once. False without memory. */
bool socket_set_add(struct socket_set *set, int socket, uint32_t events, void *item);
/* Call it before the socket is closed. */
void socket_set_remove(struct socket_set *set, int socket);

#endif
