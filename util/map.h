/* Records by text key, in the order added. The link lives in the record, so adding cannot fail.
 * A map grows a little with each record, so no call takes long. A zeroed map is empty. */
#ifndef UTIL_MAP_H
#define UTIL_MAP_H

#include "util/arena.h"

#include <stdint.h>

/* Must be the first member of its record. */
struct map_link {
    const char *key; /* owned by the record */
    struct map_link *same_bucket, *previous, *next;
    uint32_t hash;
};

struct map {
    struct map_link *first, *last;
    size_t count;
    struct map_link **buckets; /* NULL while the map is small */
    size_t bucket_count;
    /* While it grows: the table of half the size, whose first `unmoved` buckets are still in use.
     */
    struct map_link **old_buckets;
    size_t unmoved;
};

/* The loop may free the current record. NOLINTBEGIN(bugprone-macro-parentheses): a type */
#define MAP_EACH(type, record, map)                                                                \
    for (type * (record) = (type *)(map)->first, *following_;                                      \
         (record) && (following_ = (type *)((struct map_link *)(record))->next, 1);                \
         (record) = following_)
/* NOLINTEND(bugprone-macro-parentheses) */

void *map_find(const struct map *map, const char *key);
/* Where several records have one key: the one after `found`, or NULL. */
void *map_find_next(const struct map *map, const struct map_link *found);

void map_add(struct map *map, struct map_link *link);
void map_remove(struct map *map, struct map_link *link);
/* Adds a zeroed record of `size` bytes that holds a copy of its key; free() releases it. */
void *map_add_new(struct map *map, const char *key, size_t size);
/* The record of this key, or else a new zeroed one in `arena`, which borrows the key. NULL without
 * memory, or if the key is NULL. */
void *map_find_or_add(struct map *map, const char *key, size_t size, struct arena *arena);
/* A zeroed record of `size` bytes with copies of the texts after it, which `texts` then point to.
 * NULL stays NULL. It is in no map yet, and free() releases it. */
void *map_new_with_texts(size_t size, const char **texts, size_t count);
/* A short key that stands for several long texts, each of which may be NULL. Returns `key`. */
enum { MAP_DIGEST_SIZE = 17 };
const char *map_digest(char key[MAP_DIGEST_SIZE], const char *const *texts, size_t count);
/* Empties the map, calling release, unless NULL, on each record. */
void map_free(struct map *map, void (*release)(void *record));

#endif
