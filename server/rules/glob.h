/* The patterns of Match fixtures. */
#ifndef SERVER_RULES_GLOB_H
#define SERVER_RULES_GLOB_H

#include "util/map.h"

/* A star is any text, slashes included, and ? any one character. Brackets are plain, as in URLs. */
bool glob_fits(const char *pattern, const char *text);

enum { GLOB_PIECE_LENGTH = 8 };

/* Set `pattern` and `owner`; the rest is the index's own. */
struct indexed_glob {
    struct map_link link;
    const char *pattern;
    void *owner;
    uint64_t order;
    char piece[GLOB_PIECE_LENGTH + 1];
};

/* Finds the newest of many globs that fits a text, without trying them all. Each glob is filed
 * under a short piece of its literal text that few others share, and only those whose piece occurs
 * in the text are tried. A zeroed index is empty. */
struct glob_index {
    struct map by_piece;
    uint64_t added;
    unsigned piece_lengths; /* a bit for each length that was ever used */
};

void glob_index_add(struct glob_index *index, struct indexed_glob *glob);
void glob_index_remove(struct glob_index *index, struct indexed_glob *glob);
/* The owner of the last-added glob that fits and that `counts`, or NULL. */
void *glob_index_find(const struct glob_index *index, const char *text,
                      bool (*counts)(const void *context, const void *owner), const void *context);
/* The globs stay the caller's. */
void glob_index_free(struct glob_index *index);

#endif
