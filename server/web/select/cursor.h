/* A place in a selector's text, for the parsers of both languages. The first error is reported and
 * sticks. */
#ifndef SERVER_WEB_SELECT_CURSOR_H
#define SERVER_WEB_SELECT_CURSOR_H

#include "util/diagnostics.h"
#include "util/text/span.h"

enum { MAX_SELECTOR_BYTES = 16384, MAX_SELECTOR_DEPTH = 32 /* of brackets */ };

struct cursor {
    const char *text; /* all of it, with its prefix; UTF-8 */
    const char *at;
    size_t depth;        /* of brackets */
    struct arena *arena; /* for the parsed form; it records any lack of memory */
    bool failed;
    struct diagnostics *diag;
};

/* Whether a name of either language can start with this byte. */
static inline bool cursor_is_name_start(char c) {
    return ascii_is_letter(c) || c == '_' || (unsigned char)c >= 0x80;
}

/* These two are always false. Once memory has run out, they report that instead. */
bool cursor_fail(struct cursor *cursor, const char *place, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Says what is wanted here, and what is here instead. */
bool cursor_fail_expected(struct cursor *cursor, const char *wanted);

/* Moves past `symbol` if it comes next. */
bool cursor_take(struct cursor *cursor, const char *symbol);
/* Moves past the opening bracket that comes next, unless that nests too deep. */
bool cursor_open_bracket(struct cursor *cursor);
/* Moves past the bracket that closes the one at `opening`, which must come next. */
bool cursor_close_bracket(struct cursor *cursor, const char *opening);

#endif
