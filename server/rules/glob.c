#include "server/rules/glob.h"

#include "util/text/unicode.h"

/* Only the last star is ever retried, so no pattern takes exponential time. */
bool glob_fits(const char *pattern, const char *text) {
    const char *after_star = NULL; /* in the pattern, just past the last star */
    const char *star_ends = NULL;  /* in the text, just past what that star matches so far */
    while (*text) {
        if (*pattern == '*') {
            pattern++;
            after_star = pattern;
            star_ends = text;
        } else if (*pattern == '?') {
            pattern++;
            unicode_next(&text);
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            unicode_next(&star_ends);
            text = star_ends;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}
