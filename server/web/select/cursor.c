#include "server/web/select/cursor.h"

#include "util/text/unicode.h"

#include <stdarg.h>
#include <stdio.h>

bool cursor_fail(struct cursor *cursor, const char *place, const char *format, ...) {
    if (cursor->failed)
        return false;
    cursor->failed = true;
    if (cursor->arena && cursor->arena->failed)
        return FAIL_NO_MEMORY(cursor->diag);
    size_t character = 1;
    for (const char *at = cursor->text; at < place; unicode_next(&at))
        character++;
    char cause[DIAGNOSTIC_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return FAIL(cursor->diag, "bad selector at character %zu: %s", character, cause);
}

bool cursor_fail_expected(struct cursor *cursor, const char *wanted) {
    const char *at = cursor->at;
    if (!*at)
        return cursor_fail(cursor, at, "expected %s, but the selector ends", wanted);
    const char *next = at;
    unicode_next(&next);
    return cursor_fail(cursor, at, "expected %s, but found '%.*s'", wanted, (int)(next - at), at);
}

bool cursor_take(struct cursor *cursor, const char *symbol) {
    size_t length = strlen(symbol);
    if (strncmp(cursor->at, symbol, length) != 0)
        return false;
    cursor->at += length;
    return true;
}

bool cursor_open_bracket(struct cursor *cursor) {
    if (cursor->depth == MAX_SELECTOR_DEPTH)
        return cursor_fail(cursor, cursor->at, "brackets nest deeper than the limit of %d levels",
                           MAX_SELECTOR_DEPTH);
    cursor->depth++;
    cursor->at++;
    return true;
}

bool cursor_close_bracket(struct cursor *cursor, const char *opening) {
    bool is_round = *opening == '(';
    if (!*cursor->at)
        return cursor_fail(cursor, opening, "this '%c' is never closed", *opening);
    if (!cursor_take(cursor, is_round ? ")" : "]"))
        return cursor_fail_expected(cursor, is_round ? "')'" : "']'");
    cursor->depth--;
    return !cursor->failed;
}
