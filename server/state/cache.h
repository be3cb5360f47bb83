/* Values that are costly to make, up to a total size. The oldest that has not been used lately goes
 * first. Any thread may make these calls. */
#ifndef SERVER_STATE_CACHE_H
#define SERVER_STATE_CACHE_H

#include "util/queue.h"

#include <pthread.h>
#include <stdbool.h>

struct cache {
    pthread_mutex_t mutex;
    struct queue by_age;
    size_t size, capacity, admits_one_in, offers_when_full;
    void (*free_value)(void *value);
};

/* The cached values of one owner. Zeroed: none. */
struct cache_list {
    struct cache *cache; /* set once it has had one */
    struct cached *newest;
};

/* Which of an owner's values. */
struct cache_key {
    unsigned step, variant;
};

/* Once it is full, it takes only one in `admits_one_in` of the values that it is offered. */
void cache_init(struct cache *cache, size_t capacity, size_t admits_one_in,
                void (*free_value)(void *value));
/* Every list must have been forgotten. */
void cache_destroy(struct cache *cache);

/* These two give NULL, or a value that lasts, even if it is evicted, until cache_release. */
struct cached *cache_find(struct cache *cache, struct cache_list *list, struct cache_key key);
/* Takes over `value`, unless it gives NULL. */
struct cached *cache_add(struct cache *cache, struct cache_list *list, struct cache_key key,
                         void *value, size_t size);
void *cache_value(const struct cached *cached);
/* NULL is allowed. */
void cache_release(struct cached *cached);

/* Evicts the list's values. Call it before the list is freed. */
void cache_forget(struct cache_list *list);

#endif
