#include "util/threads/socket_set.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { EVENTS_AT_ONCE = 256 };

static void report_events(void *context, short ready) {
    (void)ready;
    const struct socket_set *set = context;
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(set->watch.descriptor, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++)
        set->on_event(set->context, events[i].data.ptr, events[i].events);
}

bool socket_set_open(struct socket_set *set, struct loop *loop,
                     void (*on_event)(void *context, void *item, uint32_t events), void *context,
                     struct diagnostics *diag) {
    int descriptor = epoll_create1(EPOLL_CLOEXEC);
    if (descriptor < 0)
        return FAIL_AS(diag, CAUSE_SYSTEM, "cannot watch sockets: %s", strerror(errno));
    *set = (struct socket_set){loop, {descriptor, POLLIN, report_events, set}, on_event, context};
    return loop_watch(loop, &set->watch, diag);
}

void socket_set_close(struct socket_set *set) {
    if (!set->loop)
        return;
    loop_unwatch(set->loop, &set->watch);
    close(set->watch.descriptor);
}

bool socket_set_add(struct socket_set *set, int socket, uint32_t events, void *item) {
    struct epoll_event event = {.events = events | EPOLLONESHOT, .data.ptr = item};
    return epoll_ctl(set->watch.descriptor, EPOLL_CTL_ADD, socket, &event) == 0;
}

void socket_set_remove(struct socket_set *set, int socket) {
    epoll_ctl(set->watch.descriptor, EPOLL_CTL_DEL, socket, NULL);
}
