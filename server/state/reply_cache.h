/* Rendered replies, by step and variant, up to a total size. The oldest that has not been used
 * since the last sweep goes first. What a reply is, is the caller's business. */
#ifndef SERVER_STATE_REPLY_CACHE_H
#define SERVER_STATE_REPLY_CACHE_H

#include "db/outline.h"

#include <sys/queue.h>

struct reply_cache {
    TAILQ_HEAD(, cached_reply) replies;
    size_t size, capacity, offers_when_full;
    void (*release)(void *reply);
};

void reply_cache_init(struct reply_cache *cache, size_t capacity, void (*release)(void *reply));
void *reply_cache_find(const struct outline_step *step, unsigned variant);
/* Takes over `reply` if it returns true. */
bool reply_cache_add(struct reply_cache *cache, struct outline_step *step, unsigned variant,
                     void *reply, size_t size);
/* Must be called before an outline is freed. */
void reply_cache_forget(struct reply_cache *cache, struct outline *outline);

#endif
