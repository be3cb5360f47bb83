#include "util/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_SIZE = 8192, ALIGNMENT = 8 };

struct arena_block {
    struct arena_block *next;
    size_t used, size;
    _Alignas(ALIGNMENT) char bytes[];
};

/* An object from arena_owner_new, with its arena just before it. */
struct owned {
    struct arena arena;
    _Alignas(ALIGNMENT) char object[];
};

static void *take(struct arena *arena, size_t size) {
    if (size > SIZE_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    struct arena_block *block = arena->blocks;
    if (!block || block->size - block->used < size) {
        size_t capacity = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        block = malloc(sizeof *block + capacity);
        if (!block) {
            arena->failed = true;
            return NULL;
        }
        *block = (struct arena_block){.next = arena->blocks, .size = capacity};
        arena->blocks = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

void *arena_alloc(struct arena *arena, size_t size) {
    void *memory = take(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *arena_array(struct arena *arena, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX; /* more than any allocation can have */
    return arena_alloc(arena, total);
}

char *arena_copy(struct arena *arena, const char *text, size_t length) {
    char *copy = take(arena, length + 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *arena_text(struct arena *arena, const char *text) {
    return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = take(arena, length < 0 ? SIZE_MAX : (size_t)length + 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

char *arena_take(struct arena *arena, struct buffer *text) {
    char *copy = NULL;
    if (text->failed)
        arena->failed = true;
    else
        copy = arena_copy(arena, buffer_text(text), text->size);
    buffer_free(text);
    return copy;
}

void arena_clear(struct arena *arena) {
    struct arena_block *kept = arena->blocks;
    if (kept && kept->size == BLOCK_SIZE)
        arena->blocks = kept->next;
    else
        kept = NULL;
    arena_free(arena);
    if (kept)
        *kept = (struct arena_block){.size = BLOCK_SIZE};
    arena->blocks = kept;
}

void arena_free(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    arena->failed = false;
}

void *arena_owner_new(size_t size) {
    struct owned *owned = calloc(1, sizeof *owned + size);
    return owned ? owned->object : NULL;
}

struct arena *arena_of_owner(void *object) {
    return &CONTAINER_OF(object, struct owned, object)->arena;
}

void arena_owner_free(void *object) {
    if (!object)
        return;
    arena_free(arena_of_owner(object));
    free(CONTAINER_OF(object, struct owned, object));
}
