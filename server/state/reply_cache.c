#include "server/state/reply_cache.h"

#include <stdlib.h>

/* Evicting touches cold memory, and gains nothing while polls are spread evenly. A reply that is
 * asked for often still gets in soon. A prime, so that a cycle of polls seldom falls in step. */
enum { ADMITTED_ONE_IN = 13 };

struct cached_reply {
    struct cached_reply *other_variant;
    void *reply;
    unsigned variant;
    bool was_used;
    size_t size;
    struct outline_step *step;
    TAILQ_ENTRY(cached_reply) by_age;
};

void reply_cache_init(struct reply_cache *cache, size_t capacity, void (*release)(void *reply)) {
    *cache = (struct reply_cache){.capacity = capacity, .release = release};
    TAILQ_INIT(&cache->replies);
}

void *reply_cache_find(const struct outline_step *step, unsigned variant) {
    for (struct cached_reply *cached = step->replies; cached; cached = cached->other_variant) {
        if (cached->variant == variant) {
            cached->was_used = true;
            return cached->reply;
        }
    }
    return NULL;
}

/* `place` is the pointer that leads to the reply among its step's. */
static void evict(struct reply_cache *cache, struct cached_reply **place) {
    struct cached_reply *cached = *place;
    *place = cached->other_variant;
    TAILQ_REMOVE(&cache->replies, cached, by_age);
    cache->size -= cached->size;
    cache->release(cached->reply);
    free(cached);
}

static void evict_oldest_unused(struct reply_cache *cache) {
    struct cached_reply *oldest;
    while ((oldest = TAILQ_FIRST(&cache->replies))->was_used) { /* NOLINT(*.Malloc): unlinked */
        oldest->was_used = false;
        TAILQ_REMOVE(&cache->replies, oldest, by_age);
        TAILQ_INSERT_TAIL(&cache->replies, oldest, by_age);
    }
    struct cached_reply **place = &oldest->step->replies;
    while (*place != oldest)
        place = &(*place)->other_variant;
    evict(cache, place);
}

bool reply_cache_add(struct reply_cache *cache, struct outline_step *step, unsigned variant,
                     void *reply, size_t size) {
    bool is_full = cache->size + size > cache->capacity;
    if (size > cache->capacity / 2 || (is_full && ++cache->offers_when_full % ADMITTED_ONE_IN != 0))
        return false;
    struct cached_reply *cached = malloc(sizeof *cached);
    if (!cached)
        return false;
    while (cache->size + size > cache->capacity)
        evict_oldest_unused(cache);
    *cached = (struct cached_reply){step->replies, reply, variant, false, size, .step = step};
    step->replies = cached;
    TAILQ_INSERT_TAIL(&cache->replies, cached, by_age);
    cache->size += size;
    return true;
}

void reply_cache_forget(struct reply_cache *cache, struct outline *outline) {
    for (size_t i = 0; i < outline->step_count; i++)
        while (outline->steps[i].replies)
            evict(cache, &outline->steps[i].replies);
}
