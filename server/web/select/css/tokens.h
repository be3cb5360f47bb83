/* The words of CSS. A reader that gives NULL or false has failed the cursor. */
#ifndef SERVER_WEB_SELECT_CSS_TOKENS_H
#define SERVER_WEB_SELECT_CSS_TOKENS_H

#include "server/web/select/css/syntax.h"
#include "server/web/select/cursor.h"

static inline bool css_is_space(char c) { return ascii_is_space(c) || c == '\f'; }

void css_skip_comments(struct cursor *cursor);
/* Skips white space and comments. True if there was white space. */
bool css_skip_space(struct cursor *cursor);

bool css_starts_name(const char *at);
/* An identifier, with its escapes decoded. `wanted` describes it, for the error. */
const char *css_read_name(struct cursor *cursor, const char *wanted);
/* An identifier or a quoted string. */
const char *css_read_value(struct cursor *cursor);
/* Moves past the identifier that comes next if it is `word`, in any case. */
bool css_take_word(struct cursor *cursor, const char *word);
/* "2n+1", "odd" and the like. */
bool css_read_nth(struct css_nth *out, struct cursor *cursor);

#endif
