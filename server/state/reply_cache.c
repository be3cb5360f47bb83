#include "server/state/reply_cache.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    /* Evicting touches cold memory, and gains nothing while polls are spread evenly. So a full
     * cache admits only some replies; one that is asked for often still gets in soon. A prime, so
     * that a cycle of polls seldom falls in step with it. */
    ADMITTED_ONE_IN = 13,
    MAX_REPLIES_OF_A_TASK = 32 /* so that a long script's list stays quick to search */
};

struct cached_reply {
    struct cached_reply *older; /* in its list */
    struct reply_key key;
    void *reply;
    atomic_uint holders; /* the cache is one, until it evicts the reply */
    bool was_used;
    size_t size;
    struct reply_cache *cache;
    struct reply_list *list;
    struct queue_link by_age;
};

void reply_cache_init(struct reply_cache *cache, size_t capacity, void (*free_reply)(void *reply)) {
    *cache = (struct reply_cache){.capacity = capacity, .free_reply = free_reply};
    pthread_mutex_init(&cache->mutex, NULL);
}

void reply_cache_destroy(struct reply_cache *cache) { pthread_mutex_destroy(&cache->mutex); }

void *reply_cache_reply(const struct cached_reply *cached) { return cached->reply; }

void reply_cache_release(struct cached_reply *cached) {
    if (!cached || --cached->holders > 0)
        return;
    cached->cache->free_reply(cached->reply);
    free(cached);
}

struct cached_reply *reply_cache_find(struct reply_cache *cache, struct reply_list *list,
                                      struct reply_key key) {
    pthread_mutex_lock(&cache->mutex);
    struct cached_reply *cached = list->newest;
    while (cached && (cached->key.step != key.step || cached->key.variant != key.variant))
        cached = cached->older;
    if (cached) {
        cached->was_used = true;
        cached->holders++;
    }
    pthread_mutex_unlock(&cache->mutex);
    return cached;
}

/* `place` is the pointer that leads to the reply in its list. */
static void evict(struct reply_cache *cache, struct cached_reply **place) {
    struct cached_reply *cached = *place;
    *place = cached->older;
    queue_remove(&cache->by_age, &cached->by_age);
    cache->size -= cached->size;
    reply_cache_release(cached);
}

static struct cached_reply *oldest_of(const struct reply_cache *cache) {
    return CONTAINER_OF(cache->by_age.first, struct cached_reply, by_age);
}

/* A reply that was used gets a second chance at the back of the queue. */
static void evict_oldest_unused(struct reply_cache *cache) {
    while (oldest_of(cache)->was_used) {
        oldest_of(cache)->was_used = false;
        queue_append(&cache->by_age, queue_pop(&cache->by_age));
    }
    struct cached_reply *oldest = oldest_of(cache);
    struct cached_reply **place = &oldest->list->newest;
    while (*place != oldest)
        place = &(*place)->older;
    evict(cache, place);
}

static void make_room(struct reply_cache *cache, struct reply_list *list, size_t size) {
    struct cached_reply **place = &list->newest;
    for (size_t kept = 1; *place && kept < MAX_REPLIES_OF_A_TASK; kept++)
        place = &(*place)->older;
    if (*place)
        evict(cache, place);
    while (cache->size + size > cache->capacity)
        evict_oldest_unused(cache);
}

static bool admits(struct reply_cache *cache, size_t size) {
    if (size > cache->capacity / 2)
        return false;
    if (cache->size + size <= cache->capacity)
        return true;
    cache->offers_when_full++;
    return cache->offers_when_full % ADMITTED_ONE_IN == 0;
}

struct cached_reply *reply_cache_add(struct reply_cache *cache, struct reply_list *list,
                                     struct reply_key key, void *reply, size_t size) {
    pthread_mutex_lock(&cache->mutex);
    struct cached_reply *cached = admits(cache, size) ? malloc(sizeof *cached) : NULL;
    if (cached) {
        make_room(cache, list, size);
        *cached = (struct cached_reply){.older = list->newest,
                                        .key = key,
                                        .reply = reply,
                                        .holders = 2,
                                        .size = size,
                                        .cache = cache,
                                        .list = list};
        *list = (struct reply_list){cache, cached};
        queue_append(&cache->by_age, &cached->by_age);
        cache->size += size;
    }
    pthread_mutex_unlock(&cache->mutex);
    return cached;
}

void reply_cache_forget(struct reply_list *list) {
    struct reply_cache *cache = list->cache;
    if (!cache)
        return;
    pthread_mutex_lock(&cache->mutex);
    while (list->newest)
        evict(cache, &list->newest);
    pthread_mutex_unlock(&cache->mutex);
}
