#include "server/state/layer.h"

static void add_page(struct map *hosts, struct page_entry *page) {
    struct page_entry *listed = map_find(hosts, page->link.key);
    page->next = listed ? listed : page;
    page->previous = listed ? listed->previous : page;
    page->previous->next = page;
    page->next->previous = page;
    if (!listed)
        map_add(hosts, &page->link);
}

static void remove_page(struct map *hosts, struct page_entry *page) {
    page->previous->next = page->next;
    page->next->previous = page->previous;
    if (map_find(hosts, page->link.key) != page)
        return;
    map_remove(hosts, &page->link);
    if (page->next != page)
        map_add(hosts, &page->next->link);
}

static struct glob_index *index_of(struct layer *layer, const struct entry *entry) {
    return entry->kind == KIND_MATCH ? &layer->matches : &layer->routes;
}

struct entry *layer_find(const struct layer *layer, enum fixture_kind kind, const char *id) {
    return map_find(&layer->of[kind], id);
}

size_t layer_count(const struct layer *layer) {
    size_t count = 0;
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        count += layer->of[kind].count;
    return count;
}

void layer_remove(struct layer *layer, struct entry *entry) {
    map_remove(&layer->of[entry->kind], &entry->link);
    if (entry->glob)
        glob_index_remove(index_of(layer, entry), entry->glob);
    if (entry->as_page)
        remove_page(&layer->hosts, entry->as_page);
}

struct entry *layer_put(struct layer *layer, struct entry *entry) {
    struct entry *replaced = layer_find(layer, entry->kind, entry->link.key);
    if (replaced)
        layer_remove(layer, replaced);
    entry->load_order = ++layer->added;
    map_add(&layer->of[entry->kind], &entry->link);
    if (entry->glob)
        glob_index_add(index_of(layer, entry), entry->glob);
    if (entry->as_page)
        add_page(&layer->hosts, entry->as_page);
    return replaced;
}

void layer_move(struct layer *from, struct layer *to, struct entry *entry, struct map *replaced) {
    layer_remove(from, entry);
    struct entry *old = layer_put(to, entry);
    if (old)
        map_add(replaced, &old->link);
}

static void release_entry(void *entry) { entry_release(entry); }

void layer_free(struct layer *layer) {
    glob_index_free(&layer->matches);
    glob_index_free(&layer->routes);
    map_free(&layer->hosts, NULL);
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        map_free(&layer->of[kind], release_entry);
}

struct layer_walk layer_walk_begin(const struct layer *layer) {
    struct layer_walk walk;
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        walk.next[kind] = (struct entry *)layer->of[kind].first;
    return walk;
}

struct entry *layer_walk_next(struct layer_walk *walk) {
    struct entry *earliest = NULL;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        struct entry *entry = walk->next[kind];
        if (entry && (!earliest || entry->load_order < earliest->load_order))
            earliest = entry;
    }
    if (earliest)
        walk->next[earliest->kind] = (struct entry *)earliest->link.next;
    return earliest;
}

struct entry *layer_find_in_base(const struct base *base, enum fixture_kind kind, const char *id) {
    for (size_t which = BASE_LAYERS; which-- > 0;) {
        struct entry *entry =
            base->incoming ? layer_find(&base->incoming->layers[which], kind, id) : NULL;
        if (!entry)
            entry = layer_find(&base->layers[which], kind, id);
        if (entry && !entry->is_removed)
            return entry;
    }
    return NULL;
}

size_t layer_count_base(const struct base *base) {
    size_t count = 0;
    for (size_t which = 0; which < BASE_LAYERS; which++)
        count += layer_count(&base->layers[which]);
    return count;
}

void layer_free_base(struct base *base) {
    for (size_t which = 0; which < BASE_LAYERS; which++)
        layer_free(&base->layers[which]);
}
