#include "util/text/ascii.h"

#include <string.h>

bool ascii_same_word(const char *a, const char *b) {
    while (*a && ascii_lower(*a) == ascii_lower(*b)) {
        a++;
        b++;
    }
    return *a == *b;
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static bool is_same_letter(char a, char b) { return ascii_lower(a) == ascii_lower(b); }

/* Levenshtein's distance, in which swapping two neighbours is one edit. */
size_t ascii_edit_distance(const char *a, const char *b) {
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
