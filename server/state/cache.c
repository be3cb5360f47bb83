#include "server/state/cache.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { PREFETCHED_BYTES = 8192 };
enum { LONGEST_LIST = 32 }; /* so that a long script's list stays quick to search */

struct cached {
    struct cached *older; /* in its list */
    struct cache_key key;
    void *value;
    atomic_uint holders; /* the cache is one, until it evicts the value */
    bool was_used;
    size_t size;
    struct cache *cache;
    struct cache_list *list;
    struct queue_link by_age;
};

void cache_init(struct cache *cache, size_t capacity, size_t admits_one_in,
                void (*free_value)(void *value)) {
    *cache = (struct cache){
        .capacity = capacity, .admits_one_in = admits_one_in, .free_value = free_value};
    pthread_mutex_init(&cache->mutex, NULL);
}

void cache_destroy(struct cache *cache) { pthread_mutex_destroy(&cache->mutex); }

void *cache_value(const struct cached *cached) { return cached->value; }

void cache_release(struct cached *cached) {
    if (!cached || --cached->holders > 0)
        return;
    cached->cache->free_value(cached->value);
    free(cached);
}

struct cached *cache_find(struct cache *cache, struct cache_list *list, struct cache_key key) {
    pthread_mutex_lock(&cache->mutex);
    struct cached *cached = list->newest;
    while (cached && (cached->key.step != key.step || cached->key.variant != key.variant))
        cached = cached->older;
    if (cached) {
        cached->was_used = true;
        cached->holders++;
        /* A value's parts were allocated one after another, so most lie right behind it. */
        prefetch_bytes(cached->value,
                       cached->size < PREFETCHED_BYTES ? cached->size : PREFETCHED_BYTES);
    }
    pthread_mutex_unlock(&cache->mutex);
    return cached;
}

/* `place` is the pointer that leads to the value in its list. */
static void evict(struct cache *cache, struct cached **place) {
    struct cached *cached = *place;
    *place = cached->older;
    queue_remove(&cache->by_age, &cached->by_age);
    cache->size -= cached->size;
    cache_release(cached);
}

static struct cached *oldest_of(const struct cache *cache) {
    return CONTAINER_OF(cache->by_age.first, struct cached, by_age);
}

/* A value that was used gets a second chance at the back of the queue. */
static void evict_oldest_unused(struct cache *cache) {
    while (oldest_of(cache)->was_used) {
        oldest_of(cache)->was_used = false;
        queue_append(&cache->by_age, queue_pop(&cache->by_age));
    }
    struct cached *oldest = oldest_of(cache);
    struct cached **place = &oldest->list->newest;
    while (*place != oldest)
        place = &(*place)->older;
    evict(cache, place);
}

static void make_room(struct cache *cache, struct cache_list *list, size_t size) {
    struct cached **place = &list->newest;
    for (size_t kept = 1; *place && kept < LONGEST_LIST; kept++)
        place = &(*place)->older;
    if (*place)
        evict(cache, place);
    while (cache->size + size > cache->capacity)
        evict_oldest_unused(cache);
}

static bool admits(struct cache *cache, size_t size) {
    if (size > cache->capacity / 2)
        return false;
    if (cache->size + size <= cache->capacity)
        return true;
    cache->offers_when_full++;
    return cache->offers_when_full % cache->admits_one_in == 0;
}

struct cached *cache_add(struct cache *cache, struct cache_list *list, struct cache_key key,
                         void *value, size_t size) {
    pthread_mutex_lock(&cache->mutex);
    struct cached *cached = admits(cache, size) ? malloc(sizeof *cached) : NULL;
    if (cached) {
        make_room(cache, list, size);
        *cached = (struct cached){.older = list->newest,
                                  .key = key,
                                  .value = value,
                                  .holders = 2,
                                  .size = size,
                                  .cache = cache,
                                  .list = list};
        *list = (struct cache_list){cache, cached};
        queue_append(&cache->by_age, &cached->by_age);
        cache->size += size;
    }
    pthread_mutex_unlock(&cache->mutex);
    return cached;
}

void cache_forget(struct cache_list *list) {
    struct cache *cache = list->cache;
    if (!cache)
        return;
    pthread_mutex_lock(&cache->mutex);
    while (list->newest)
        evict(cache, &list->newest);
    pthread_mutex_unlock(&cache->mutex);
}
