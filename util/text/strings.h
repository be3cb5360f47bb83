/* Lists of texts. */
#ifndef UTIL_TEXT_STRINGS_H
#define UTIL_TEXT_STRINGS_H

#include <stddef.h>

struct strings {
    const char **items;
    size_t count;
};

/* Where exactly this name, which may be NULL, stands among the names; or -1. */
int strings_index(const char *const *names, size_t count, const char *name);

#endif
