#include "db/outline.h"

#include <stdlib.h>

struct outline *outline_new(const struct fixture *fixture, struct store *store, int64_t key) {
    const char *url = fixture->url ? fixture->url : "";
    size_t size = sizeof(struct outline) + fixture->step_count * sizeof(struct outline_step);
    size_t id_size = strlen(fixture->id) + 1, url_size = strlen(url) + 1;
    struct outline *outline = calloc(1, size + id_size + url_size);
    if (!outline)
        return NULL;
    outline->link.key = memcpy((char *)outline + size, fixture->id, id_size);
    outline->url = memcpy((char *)outline + size + id_size, url, url_size);
    outline->store = store;
    outline->key = key;
    outline->expect = fixture->expect;
    outline->kind = fixture->kind;
    outline->removed = fixture->removed;
    outline->scripted = fixture->scripted;
    outline->step_count = fixture->step_count;
    return outline;
}
