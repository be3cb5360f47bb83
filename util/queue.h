/* A doubly linked list. The link lives in the item, so adding cannot fail. A zeroed queue is
 * empty. */
#ifndef UTIL_QUEUE_H
#define UTIL_QUEUE_H

#include "util/macros.h"

struct queue_link {
    struct queue_link *previous, *next;
};

struct queue {
    struct queue_link *first, *last;
};

/* A NULL `previous` puts the link first. */
static inline void queue_insert_after(struct queue *queue, struct queue_link *previous,
                                      struct queue_link *link) {
    struct queue_link *next = previous ? previous->next : queue->first;
    link->previous = previous;
    link->next = next;
    if (previous)
        previous->next = link;
    else
        queue->first = link;
    if (next)
        next->previous = link;
    else
        queue->last = link;
}

static inline void queue_append(struct queue *queue, struct queue_link *link) {
    queue_insert_after(queue, queue->last, link);
}

static inline void queue_remove(struct queue *queue, struct queue_link *link) {
    if (link == queue->first)
        queue->first = link->next;
    if (link->previous)
        link->previous->next = link->next;
    if (link->next)
        link->next->previous = link->previous;
    else
        queue->last = link->previous;
}

/* Removes and returns the first link; NULL if there is none. */
static inline struct queue_link *queue_pop(struct queue *queue) {
    struct queue_link *link = queue->first;
    if (link)
        queue_remove(queue, link);
    return link;
}

#endif
