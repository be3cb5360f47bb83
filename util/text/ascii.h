/* Cutting and comparing text by ASCII's rules, whatever locale the host program has set. */
#ifndef UTIL_TEXT_ASCII_H
#define UTIL_TEXT_ASCII_H

#include "util/arena.h"

#include <string.h>

/* Part of a text. A NULL start means that there is no such part. */
struct span {
    const char *start;
    size_t length;
};

/* For "%.*s". */
#define SPAN_ARGS(span) (int)(span).length, (span).start

static inline char ascii_lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c + 32 : c); }
static inline bool ascii_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool ascii_is_letter(char c) {
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}
static inline bool ascii_is_space(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline struct span span_of(const char *text) {
    return (struct span){text, text ? strlen(text) : 0};
}

static inline struct span span_from(struct span span, size_t offset) {
    return (struct span){span.start + offset, span.length - offset};
}

/* These four ignore case. */
bool same_word(const char *a, const char *b);
bool span_is(struct span span, const char *word);
bool span_starts_with(struct span span, const char *prefix);
bool span_ends_with(struct span span, const char *suffix);

/* Where exactly this name, which may be NULL, stands among the names; or -1. */
int index_among(const char *const *names, size_t count, const char *name);

struct span span_trim(struct span span);
/* Takes the next piece off `rest`; false once none is left. "a," has the pieces "a" and "". After
 * the last piece rest->start is NULL. */
bool span_split(struct span *rest, char separator, struct span *piece);
char *span_copy(struct arena *arena, struct span span);
char *span_copy_lower(struct arena *arena, struct span span);

/* The number of single-letter edits between two words, ignoring case; large if either is long. */
size_t edit_distance(const char *a, const char *b);

#endif
