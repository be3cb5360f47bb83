#include "util/text/strings.h"

#include <string.h>

int strings_index(const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(names[i], name) == 0)
            return (int)i;
    return -1;
}

struct strings strings_copy(struct arena *arena, struct strings list) {
    struct strings copy = {arena_array(arena, list.count, sizeof(char *)), 0};
    for (; copy.items && copy.count < list.count; copy.count++)
        copy.items[copy.count] = arena_text(arena, list.items[copy.count]);
    return copy;
}
