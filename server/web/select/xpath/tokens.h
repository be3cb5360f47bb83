/* The parts of XPath's grammar that hold no expression. Each call skips the white space after what
 * it takes. A reader that gives false has failed the cursor. */
#ifndef SERVER_WEB_SELECT_XPATH_TOKENS_H
#define SERVER_WEB_SELECT_XPATH_TOKENS_H

#include "server/web/select/cursor.h"
#include "server/web/select/xpath/syntax.h"

void xpath_skip_space(struct cursor *cursor);
/* Moves past `symbol` if it comes next. A word must be whole. */
bool xpath_take(struct cursor *cursor, const char *symbol);
/* As cursor_open_bracket and cursor_close_bracket. */
bool xpath_open(struct cursor *cursor);
bool xpath_close(struct cursor *cursor, const char *opening);

/* A number or a quoted string. */
bool xpath_starts_constant(const char *at);
bool xpath_read_constant(struct value *out, struct cursor *cursor);

/* The name of the function that is called here; empty if this is no call. */
struct span xpath_called_name(const char *at);

bool xpath_starts_step(const char *at);
/* The axis and the node test. A prefix is added to those of `xpath`. */
bool xpath_read_step(struct step *out, struct xpath *xpath, struct cursor *cursor);

#endif
