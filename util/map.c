#include "util/map.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_WITHOUT_BUCKETS = 4, FIRST_BUCKET_COUNT = 16, BUCKETS_MOVED_AT_ONCE = 256 };

#define FNV_START UINT64_C(14695981039346656037)
#define FNV_PRIME UINT64_C(1099511628211)

/* 64-bit FNV-1a. */
static uint64_t add_to_hash(uint64_t hash, const char *text) {
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * FNV_PRIME;
    return hash;
}

/* The high bits are folded into the low ones that choose a bucket. */
static uint32_t hash_of(const char *key) {
    uint64_t hash = add_to_hash(FNV_START, key);
    return (uint32_t)(hash ^ hash >> 32);
}

static struct map_link **bucket_of(const struct map *map, uint32_t hash) {
    size_t old_index = hash & (map->bucket_count / 2 - 1);
    if (old_index < map->unmoved)
        return &map->old_buckets[old_index];
    return &map->buckets[hash & (map->bucket_count - 1)];
}

static void put_in_bucket(struct map *map, struct map_link *link) {
    struct map_link **bucket = bucket_of(map, link->hash);
    link->same_bucket = *bucket;
    *bucket = link;
}

static void move_some_buckets(struct map *map) {
    for (int i = 0; i < BUCKETS_MOVED_AT_ONCE && map->unmoved > 0; i++) {
        map->unmoved--;
        struct map_link *link = map->old_buckets[map->unmoved];
        while (link) {
            struct map_link *next = link->same_bucket;
            put_in_bucket(map, link);
            link = next;
        }
    }
    if (map->unmoved > 0)
        return;
    free(map->old_buckets);
    map->old_buckets = NULL;
}

/* Without memory the map keeps its buckets, and is only slower. */
static void start_growing(struct map *map) {
    size_t count = map->buckets ? map->bucket_count * 2 : FIRST_BUCKET_COUNT;
    struct map_link **buckets = calloc(count, sizeof(void *));
    if (!buckets)
        return;
    map->old_buckets = map->buckets;
    map->unmoved = map->bucket_count;
    map->buckets = buckets;
    map->bucket_count = count;
    if (!map->old_buckets)
        for (struct map_link *link = map->first; link; link = link->next)
            put_in_bucket(map, link);
}

static struct map_link *next_candidate(const struct map *map, const struct map_link *link) {
    return map->buckets ? link->same_bucket : link->next;
}

static void *search(const struct map *map, struct map_link *link, const char *key, uint32_t hash) {
    while (link && (link->hash != hash || strcmp(link->key, key) != 0))
        link = next_candidate(map, link);
    return link;
}

/* A record's key mostly lies right behind the record, so the two are loaded side by side. */
void *map_find(const struct map *map, const char *key) {
    enum { USUAL_RECORD_BYTES = 448 };
    if (!map->first)
        return NULL;
    uint32_t hash = hash_of(key);
    if (!map->buckets)
        return search(map, map->first, key, hash);
    struct map_link *first = *bucket_of(map, hash);
    prefetch_bytes(first, USUAL_RECORD_BYTES);
    return search(map, first, key, hash);
}

void *map_find_next(const struct map *map, const struct map_link *found) {
    return search(map, next_candidate(map, found), found->key, found->hash);
}

void map_add(struct map *map, struct map_link *link) {
    /* Half of the buckets stay empty, since each record that a search passes is a cache miss. */
    if (!map->old_buckets && map->count >= MAX_WITHOUT_BUCKETS &&
        map->count >= map->bucket_count / 2)
        start_growing(map);
    if (map->old_buckets)
        move_some_buckets(map);
    link->hash = hash_of(link->key);
    link->previous = map->last;
    link->next = NULL;
    if (map->last)
        map->last->next = link;
    else
        map->first = link;
    map->last = link;
    map->count++;
    if (map->buckets)
        put_in_bucket(map, link);
}

void map_remove(struct map *map, struct map_link *link) {
    if (map->buckets) {
        struct map_link **place = bucket_of(map, link->hash);
        while (*place != link)
            place = &(*place)->same_bucket;
        *place = link->same_bucket;
    }
    if (link->previous)
        link->previous->next = link->next;
    else
        map->first = link->next;
    if (link->next)
        link->next->previous = link->previous;
    else
        map->last = link->previous;
    map->count--;
}

void *map_add_new(struct map *map, const char *key, size_t size) {
    struct map_link *link = map_new_with_texts(size, &key, 1);
    if (!link)
        return NULL;
    link->key = key;
    map_add(map, link);
    return link;
}

void *map_find_or_add(struct map *map, const char *key, size_t size, struct arena *arena) {
    if (!key)
        return NULL;
    struct map_link *link = map_find(map, key);
    if (link)
        return link;
    link = arena_alloc(arena, size);
    if (!link)
        return NULL;
    link->key = key;
    map_add(map, link);
    return link;
}

void *map_new_with_texts(size_t size, const char **texts, size_t count) {
    size_t whole_size = size;
    for (size_t i = 0; i < count; i++)
        whole_size += texts[i] ? strlen(texts[i]) + 1 : 0;
    char *record = calloc(1, whole_size);
    for (size_t i = 0; record && i < count; i++) {
        if (!texts[i])
            continue;
        size_t text_size = strlen(texts[i]) + 1;
        texts[i] = memcpy(record + size, texts[i], text_size);
        size += text_size;
    }
    return record;
}

/* The last factor is the step for a NUL, which keeps the texts apart. */
const char *map_digest(char key[MAP_DIGEST_SIZE], const char *const *texts, size_t count) {
    uint64_t hash = FNV_START;
    for (size_t i = 0; i < count; i++)
        hash = add_to_hash(hash, texts[i] ? texts[i] : "") * FNV_PRIME;
    snprintf(key, MAP_DIGEST_SIZE, "%016" PRIx64, hash);
    return key;
}

void map_free(struct map *map, void (*release)(void *record)) {
    if (release) {
        MAP_EACH (struct map_link, link, map) {
            release(link);
        }
    }
    free(map->buckets);
    free(map->old_buckets);
    *map = (struct map){0};
}
