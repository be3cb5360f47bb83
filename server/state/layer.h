/* Entries by kind and id, in load order. A layer holds its entries. A zeroed one is empty. */
#ifndef SERVER_STATE_LAYER_H
#define SERVER_STATE_LAYER_H

#include "server/state/entry.h"

struct layer {
    struct map of[KIND_COUNT];
    struct glob_index matches;
    struct map hosts; /* those that have pages */
    uint64_t added;
};

/* Takes over the caller's hold, and hands back that of the entry that it replaces, or NULL. */
struct entry *layer_put(struct layer *layer, struct entry *entry);
/* The caller gets the layer's hold. */
void layer_remove(struct layer *layer, struct entry *entry);
/* Moves an entry of `from` into `to`. Any that it replaces there goes into `replaced`, held. */
void layer_move(struct layer *from, struct layer *to, struct entry *entry, struct map *replaced);
void layer_free(struct layer *layer);

/* NULL if there is none. It may be one that is_removed. */
struct entry *layer_find(const struct layer *layer, enum fixture_kind kind, const char *id);
size_t layer_count(const struct layer *layer);

/* Walks all kinds together, in load order. The entry that was given last may be removed. */
struct layer_walk {
    struct entry *next[KIND_COUNT];
};
struct layer_walk layer_walk_begin(const struct layer *layer);
/* NULL at the end. */
struct entry *layer_walk_next(struct layer_walk *walk);

/* A higher level hides the same id in a lower one. */
enum base_level { BASE_BUILT_IN, BASE_SITES, BASE_FIXTURES, BASE_SEEDED, BASE_LEVELS };

/* A zeroed one is empty. A change to a base set is one too, in which an entry that is_removed takes
 * away that of its own level. */
struct base {
    struct layer levels[BASE_LEVELS];
    const struct base *incoming; /* a change that shows already, and is moving in */
};

/* NULL if there is none. */
struct entry *base_find(const struct base *base, enum fixture_kind kind, const char *id);
size_t base_count(const struct base *base);
void base_free(struct base *base);

#endif
