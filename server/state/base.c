#include "server/state/layer.h"

struct entry *base_find(const struct base *base, enum fixture_kind kind, const char *id) {
    for (size_t level = BASE_LEVELS; level-- > 0;) {
        struct entry *entry =
            base->incoming ? layer_find(&base->incoming->levels[level], kind, id) : NULL;
        if (!entry)
            entry = layer_find(&base->levels[level], kind, id);
        if (entry && !entry->is_removed)
            return entry;
    }
    return NULL;
}

size_t base_count(const struct base *base) {
    size_t count = 0;
    for (size_t level = 0; level < BASE_LEVELS; level++)
        count += layer_count(&base->levels[level]);
    return count;
}

void base_free(struct base *base) {
    for (size_t level = 0; level < BASE_LEVELS; level++)
        layer_free(&base->levels[level]);
}
