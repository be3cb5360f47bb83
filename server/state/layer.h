/* A layer is entries by kind and id, in load order. It holds its entries, and a zeroed one is
 * empty. The base set is the layers that every tenant sees below its own changes. */
#ifndef SERVER_STATE_LAYER_H
#define SERVER_STATE_LAYER_H

#include "server/fixtures/loader.h"
#include "server/state/entry.h"

struct layer {
    struct map of[KIND_COUNT];
    struct glob_index matches, routes;
    struct map hosts; /* of struct page_entry */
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

/* A later layer hides the same id in an earlier one. */
enum base_layer { BASE_BUILT_IN, BASE_SITES, BASE_FIXTURES, BASE_SEEDED, BASE_LAYERS };

/* A zeroed one is empty. A change to a base set is one too, in which an entry that is_removed takes
 * away that of its own layer. */
struct base {
    struct layer layers[BASE_LAYERS];
    struct fingerprint files[BASE_LAYERS]; /* that the sites and the fixtures were read from */
    const struct base *incoming;           /* a change that shows already, and is moving in */
};

/* NULL if there is none. */
struct entry *layer_find_in_base(const struct base *base, enum fixture_kind kind, const char *id);
size_t layer_count_base(const struct base *base);
void layer_free_base(struct base *base);

#endif
