#include "util/text/ascii.h"

#include <string.h>

bool ascii_same_word(const char *a, const char *b) {
    while (*a && ascii_lower(*a) == ascii_lower(*b)) {
        a++;
        b++;
    }
    return *a == *b;
}

/* Levenshtein's distance, keeping one row of the table. */
size_t ascii_edit_distance(const char *a, const char *b) {
    enum { LONGEST = 48 };
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    size_t row[LONGEST + 1];
    if (a_length > LONGEST || b_length > LONGEST)
        return LONGEST;
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            bool is_same = ascii_lower(a[i - 1]) == ascii_lower(b[j - 1]);
            size_t replaced = is_same ? diagonal : diagonal + 1;
            size_t inserted = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = replaced < inserted ? replaced : inserted;
        }
    }
    return row[b_length];
}
