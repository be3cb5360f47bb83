/* A place in a selector's text, for the parsers of both languages. The first error is reported and
 * sticks. */
#ifndef SERVER_WEB_SELECT_CURSOR_H
#define SERVER_WEB_SELECT_CURSOR_H

#include "util/diagnostics.h"
#include "util/text/span.h"

struct cursor {
    const char *text; /* all of it, with its prefix; UTF-8 */
    const char *at;
    size_t depth; /* of brackets */
    struct arena *arena;
    bool failed;
    struct diagnostics *diag;
};

/* These two are always false. */
bool cursor_fail(struct cursor *cursor, const char *place, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Says what is wanted here, and what is here instead. */
bool cursor_fail_expected(struct cursor *cursor, const char *wanted);
void cursor_fail_memory(struct cursor *cursor);

/* Moves past `symbol` if it comes next. */
bool cursor_take(struct cursor *cursor, const char *symbol);
/* Moves past the opening bracket that comes next, unless that nests too deep. */
bool cursor_open_bracket(struct cursor *cursor);
/* Moves past the bracket that closes the one at `opening`, which must come next. */
bool cursor_close_bracket(struct cursor *cursor, const char *opening);

/* These allocate in the cursor's arena, and fail the cursor when they give NULL. */
void *cursor_alloc(struct cursor *cursor, size_t size);
const char *cursor_copy_lower(struct cursor *cursor, struct span text);
const char *cursor_copy(struct cursor *cursor, struct span text);

#endif
