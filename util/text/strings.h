/* Lists of texts. */
#ifndef UTIL_TEXT_STRINGS_H
#define UTIL_TEXT_STRINGS_H

#include "util/arena.h"

struct strings {
    const char **items;
    size_t count;
};

/* Where exactly this name, which may be NULL, stands among the names; or -1. */
int strings_index(const char *const *names, size_t count, const char *name);
/* A copy of the list and its texts. A failure shows in arena->failed. */
struct strings strings_copy(struct arena *arena, struct strings list);

#endif
