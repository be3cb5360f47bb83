#include "util/map.h"

#include <stdlib.h>
#include <string.h>

enum { SMALL = 4 };

/* FNV-1a, with the high bits folded into the low ones that choose a bucket. */
static uint32_t hash_of(const char *key) {
    uint64_t hash = UINT64_C(14695981039346656037);
    for (; *key; key++)
        hash = (hash ^ (unsigned char)*key) * UINT64_C(1099511628211);
    return (uint32_t)(hash ^ hash >> 32);
}

static struct map_link **bucket_of(const struct map *map, uint32_t hash) {
    return &map->buckets[hash & (map->bucket_count - 1)];
}

static void chain(struct map *map, struct map_link *link) {
    struct map_link **bucket = bucket_of(map, link->hash);
    link->same_bucket = *bucket;
    *bucket = link;
}

/* Without memory the map keeps its buckets, and is only slower. */
static void grow(struct map *map) {
    size_t count = map->bucket_count ? map->bucket_count * 2 : 16;
    struct map_link **buckets = calloc(count, sizeof(void *));
    if (!buckets)
        return;
    free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
    for (struct map_link *link = map->first; link; link = link->next)
        chain(map, link);
}

void *map_find(const struct map *map, const char *key) {
    if (!map->first)
        return NULL;
    uint32_t hash = hash_of(key);
    struct map_link *link = map->buckets ? *bucket_of(map, hash) : map->first;
    while (link && (link->hash != hash || strcmp(link->key, key) != 0))
        link = map->buckets ? link->same_bucket : link->next;
    return link;
}

void map_add(struct map *map, struct map_link *link) {
    if (map->count >= SMALL && map->count >= map->bucket_count)
        grow(map);
    link->hash = hash_of(link->key);
    link->previous = map->last;
    link->next = NULL;
    *(map->last ? &map->last->next : &map->first) = link;
    map->last = link;
    map->count++;
    if (map->buckets)
        chain(map, link);
}

void map_remove(struct map *map, struct map_link *link) {
    if (map->buckets) {
        struct map_link **place = bucket_of(map, link->hash);
        while (*place != link)
            place = &(*place)->same_bucket;
        *place = link->same_bucket;
    }
    *(link->previous ? &link->previous->next : &map->first) = link->next;
    *(link->next ? &link->next->previous : &map->last) = link->previous;
    map->count--;
}

void *map_add_new(struct map *map, const char *key, size_t size) {
    size_t key_size = strlen(key) + 1;
    struct map_link *link = calloc(1, size + key_size);
    if (link) {
        link->key = memcpy((char *)link + size, key, key_size);
        map_add(map, link);
    }
    return link;
}

void map_free(struct map *map, void (*release)(void *record)) {
    if (release)
        MAP_EACH (struct map_link, link, map) {
            release(link);
        }
    free(map->buckets);
    *map = (struct map){0};
}
