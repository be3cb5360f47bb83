/* Many allocations, freed at once. A zeroed arena is empty and ready. */
#ifndef UTIL_ARENA_H
#define UTIL_ARENA_H

#include "util/buffer.h"

struct arena {
    struct arena_block *blocks;
    bool failed; /* some allocation returned NULL */
};

/* Zeroed memory; not NULL even for size 0, unless memory ran out. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_array(struct arena *arena, size_t count, size_t size);
char *arena_copy(struct arena *arena, const char *text, size_t length);
/* NULL stays NULL. */
char *arena_text(struct arena *arena, const char *text);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* Moves the buffer's text into the arena, and frees the buffer. NULL if either lacked memory. */
char *arena_take(struct arena *arena, struct buffer *text);

/* Forgets every allocation, but keeps one block for the next use. */
void arena_clear(struct arena *arena);
void arena_free(struct arena *arena);

/* A zeroed object that has an arena of its own, so that one call frees all that it points to. */
void *arena_owner_new(size_t size);
struct arena *arena_of_owner(void *object);
void arena_owner_free(void *object);

#endif
