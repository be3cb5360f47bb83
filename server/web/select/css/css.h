/* CSS selectors: Level 3, with :is, :where, :has and :not as in Level 4. */
#ifndef SERVER_WEB_SELECT_CSS_CSS_H
#define SERVER_WEB_SELECT_CSS_CSS_H

#include "server/web/select/cursor.h"
#include "server/web/select/node_list.h"

struct css_selector;

/* Reads the rest of the text, into the cursor's arena. NULL if the cursor has failed. */
const struct css_selector *css_parse(struct cursor *cursor);
/* The matching elements in document order. The caller frees them, also if the meter has failed. */
struct node_list css_select(const struct css_selector *list, const struct dom *dom,
                            struct meter *meter);

#endif
