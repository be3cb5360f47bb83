/* Growing text. A zeroed buffer is empty. A failed allocation sticks, so check once, at the end. */
#ifndef UTIL_BUFFER_H
#define UTIL_BUFFER_H

#include "util/macros.h"

#include <stdbool.h>
#include <string.h>

struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

/* Makes room for `more` bytes and a NUL after data + size. */
bool buffer_reserve(struct buffer *buffer, size_t more);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* The content with a NUL after it, valid until the next change; "" if there is none. */
const char *buffer_text(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* For a buffer of texts that each end in a NUL. NOLINTBEGIN(bugprone-macro-parentheses): a name */
#define BUFFER_EACH_TEXT(text, buffer)                                                             \
    for (const char *text = (buffer)->data; text && text < (buffer)->data + (buffer)->size;        \
         text += strlen(text) + 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Adds `size` bytes for the caller to fill in; NULL without memory. */
static inline char *buffer_extend(struct buffer *buffer, size_t size) {
    if (buffer->capacity - buffer->size <= size && !buffer_reserve(buffer, size))
        return NULL;
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size) {
    char *room = size ? buffer_extend(buffer, size) : NULL;
    if (room)
        memcpy(room, bytes, size);
}

static inline void buffer_add(struct buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_put(struct buffer *buffer, char byte) { buffer_append(buffer, &byte, 1); }

#endif
