/* Characters and words by ASCII's rules, whatever locale the host program has set. */
#ifndef UTIL_TEXT_ASCII_H
#define UTIL_TEXT_ASCII_H

#include <stdbool.h>
#include <stddef.h>

static inline char ascii_lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c + 32 : c); }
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
bool ascii_same_word(const char *a, const char *b);
/* The number of single-letter edits between two words, ignoring case; large if either is long. */
size_t ascii_edit_distance(const char *a, const char *b);

#endif
