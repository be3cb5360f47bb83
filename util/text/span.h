/* Characters, parts of a text and lists of texts. They are compared by ASCII's rules, whatever
 * locale the host program has set. */
#ifndef UTIL_TEXT_SPAN_H
#define UTIL_TEXT_SPAN_H

#include "util/arena.h"

static inline char ascii_lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c + 32 : c); }
static inline bool ascii_same_letter(char a, char b) {
    return a == b || ascii_lower(a) == ascii_lower(b);
}
static inline bool ascii_is_upper(char c) { return c >= 'A' && c <= 'Z'; }
static inline bool ascii_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool ascii_is_letter(char c) {
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}
static inline bool ascii_is_space(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}
/* -1 unless it is a hexadecimal digit. */
static inline int ascii_hex_value(char c) {
    if (ascii_is_digit(c))
        return c - '0';
    c = ascii_lower(c);
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* Whether two texts are equal, ignoring case. */
bool text_same_word(const char *a, const char *b);
/* The number of single-letter edits between two words, ignoring case; large if either is long. */
size_t text_edit_distance(const char *a, const char *b);

/* Part of a text. A NULL start means that there is no such part. */
struct span {
    const char *start;
    size_t length;
};

/* For "%.*s". */
#define SPAN_ARGS(span) (int)(span).length, (span).start

static inline struct span span_of(const char *text) {
    return (struct span){text, text ? strlen(text) : 0};
}

/* Valid until the buffer changes. Its start is never NULL. */
static inline struct span span_of_buffer(struct buffer *buffer) {
    return (struct span){buffer_text(buffer), buffer->size};
}

static inline struct span span_from(struct span span, size_t offset) {
    return (struct span){span.start + offset, span.length - offset};
}

/* At most its first `most` bytes. */
static inline struct span span_first(struct span span, size_t most) {
    return (struct span){span.start, span.length < most ? span.length : most};
}

/* These six ignore case. */
bool span_equals(struct span a, struct span b);
bool span_contains(struct span span, const char *part);
bool span_is(struct span span, const char *word);
bool span_starts_with(struct span span, const char *prefix);
bool span_ends_with(struct span span, const char *suffix);
int span_index(struct span span, const char *const *words, size_t count); /* or -1 */
/* This one does not. */
bool span_is_exactly(struct span span, const char *word);

/* The part before the first of these bytes; all of it if it has none. */
struct span span_up_to_any(struct span span, const char *stops);
struct span span_trim(struct span span);
/* Without the double quotes around it, if it has both. */
struct span span_unquote(struct span span);
struct span span_skip_bom(struct span text);
/* Takes the next piece off `rest`; false once none is left. "a," has the pieces "a" and "". After
 * the last piece rest->start is NULL. */
bool span_split(struct span *rest, char separator, struct span *piece);
size_t span_count_byte(struct span text, char byte);
char *span_copy(struct arena *arena, struct span span);
char *span_copy_lower(struct arena *arena, struct span span);

struct strings {
    const char **items;
    size_t count;
};

/* Where exactly this name, which may be NULL, stands among the names; or -1. */
int text_list_index(const char *const *names, size_t count, const char *name);
/* A copy of the list and its texts. A failure shows in arena->failed. */
struct strings text_list_copy(struct arena *arena, struct strings list);

#endif
