#include "util/text/span.h"

#include "util/text/unicode.h"

bool span_starts_with(struct span span, const char *prefix) {
    for (size_t i = 0; prefix[i]; i++)
        if (i == span.length || !ascii_same_letter(span.start[i], prefix[i]))
            return false;
    return true;
}

bool span_is(struct span span, const char *word) {
    return span_starts_with(span, word) && strlen(word) == span.length;
}

int span_index(struct span span, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (words[i] && span_is(span, words[i]))
            return (int)i;
    return -1;
}

bool span_is_exactly(struct span span, const char *word) {
    return strlen(word) == span.length && memcmp(span.start, word, span.length) == 0;
}

bool span_ends_with(struct span span, const char *suffix) {
    size_t length = strlen(suffix);
    return length <= span.length && span_starts_with(span_from(span, span.length - length), suffix);
}

struct span span_up_to_any(struct span span, const char *stops) {
    size_t length = 0;
    while (length < span.length && !strchr(stops, span.start[length]))
        length++;
    return (struct span){span.start, length};
}

struct span span_trim(struct span span) {
    while (span.length && ascii_is_space(span.start[0]))
        span = span_from(span, 1);
    while (span.length && ascii_is_space(span.start[span.length - 1]))
        span.length--;
    return span;
}

struct span span_unquote(struct span span) {
    bool is_quoted = span.length >= 2 && span.start[0] == '"' && span_ends_with(span, "\"");
    return is_quoted ? (struct span){span.start + 1, span.length - 2} : span;
}

bool span_split(struct span *rest, char separator, struct span *piece) {
    *piece = *rest;
    if (!rest->start)
        return false;
    const char *found = memchr(rest->start, separator, rest->length);
    if (found)
        piece->length = (size_t)(found - rest->start);
    *rest = found ? span_from(*rest, piece->length + 1) : (struct span){0};
    return true;
}

size_t span_count_byte(struct span text, char byte) {
    size_t count = 0;
    for (struct span piece; span_split(&text, byte, &piece) && text.start;)
        count++;
    return count;
}

struct span span_skip_bom(struct span text) {
    return span_starts_with(text, UTF8_BOM) ? span_from(text, strlen(UTF8_BOM)) : text;
}

char *span_copy(struct arena *arena, struct span span) {
    return arena_copy(arena, span.start ? span.start : "", span.length);
}

char *span_copy_lower(struct arena *arena, struct span span) {
    char *copy = span_copy(arena, span);
    for (size_t i = 0; copy && i < span.length; i++)
        copy[i] = ascii_lower(copy[i]);
    return copy;
}

bool span_equals(struct span a, struct span b) {
    if (a.length != b.length)
        return false;
    for (size_t i = 0; i < a.length; i++)
        if (!ascii_same_letter(a.start[i], b.start[i]))
            return false;
    return true;
}

bool span_contains(struct span span, const char *part) {
    for (; span.length; span = span_from(span, 1))
        if (ascii_lower(*span.start) == ascii_lower(*part) && span_starts_with(span, part))
            return true;
    return *part == '\0';
}

int text_list_index(const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(names[i], name) == 0)
            return (int)i;
    return -1;
}

struct strings text_list_copy(struct arena *arena, struct strings list) {
    struct strings copy = {arena_array(arena, list.count, sizeof(char *)), 0};
    for (; copy.items && copy.count < list.count; copy.count++)
        copy.items[copy.count] = arena_text(arena, list.items[copy.count]);
    return copy;
}

bool text_same_word(const char *a, const char *b) {
    while (*a && ascii_lower(*a) == ascii_lower(*b)) {
        a++;
        b++;
    }
    return *a == *b;
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static bool is_same_letter(char a, char b) { return ascii_lower(a) == ascii_lower(b); }

/* Levenshtein's distance, in which swapping two neighbours is one edit. */
size_t text_edit_distance(const char *a, const char *b) {
    enum { LONGEST = 48 };
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    size_t table[LONGEST + 1][LONGEST + 1];
    if (a_length > LONGEST || b_length > LONGEST)
        return LONGEST;
    for (size_t j = 0; j <= b_length; j++)
        table[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        table[i][0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = table[i - 1][j - 1] + !is_same_letter(a[i - 1], b[j - 1]);
            table[i][j] = least(replaced, least(table[i - 1][j], table[i][j - 1]) + 1);
            if (i > 1 && j > 1 && is_same_letter(a[i - 1], b[j - 2]) &&
                is_same_letter(a[i - 2], b[j - 1]))
                table[i][j] = least(table[i][j], table[i - 2][j - 2] + 1);
        }
    }
    return table[a_length][b_length];
}
