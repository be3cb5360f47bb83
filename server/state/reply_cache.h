/* Rendered replies, up to a total size. The oldest that has not been used lately goes first. What
 * a reply is, is the caller's business. Any thread may make these calls. */
#ifndef SERVER_STATE_REPLY_CACHE_H
#define SERVER_STATE_REPLY_CACHE_H

#include "util/queue.h"

#include <pthread.h>
#include <stdbool.h>

struct reply_cache {
    pthread_mutex_t mutex;
    struct queue by_age;
    size_t size, capacity, offers_when_full;
    void (*free_reply)(void *reply);
};

/* The cached replies of one task. Zeroed: none. */
struct reply_list {
    struct reply_cache *cache; /* set once it has had one */
    struct cached_reply *newest;
};

/* Which of a task's replies. */
struct reply_key {
    unsigned step, variant;
};

void reply_cache_init(struct reply_cache *cache, size_t capacity, void (*free_reply)(void *reply));
/* Every list must have been forgotten. */
void reply_cache_destroy(struct reply_cache *cache);

/* These two give NULL, or a reply that lasts, even if it is evicted, until reply_cache_release. */
struct cached_reply *reply_cache_find(struct reply_cache *cache, struct reply_list *list,
                                      struct reply_key key);
/* Takes over `reply`, unless it gives NULL. */
struct cached_reply *reply_cache_add(struct reply_cache *cache, struct reply_list *list,
                                     struct reply_key key, void *reply, size_t size);
void *reply_cache_reply(const struct cached_reply *cached);
/* NULL is allowed. */
void reply_cache_release(struct cached_reply *cached);

/* Evicts the list's replies. Call it before the list is freed. */
void reply_cache_forget(struct reply_list *list);

#endif
