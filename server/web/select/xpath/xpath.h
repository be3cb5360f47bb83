/* XPath 1.0, as a browser applies it. Every part of its work is charged to a meter. */
#ifndef SERVER_WEB_SELECT_XPATH_XPATH_H
#define SERVER_WEB_SELECT_XPATH_XPATH_H

#include "server/web/select/cursor.h"
#include "server/web/select/xpath/value.h"

struct xpath;

/* Reads the rest of the text, into the cursor's arena. NULL if the cursor has failed. */
const struct xpath *xpath_parse(struct cursor *cursor);
/* Nodes, or else a string. The caller frees it, also if the meter has failed. */
struct value xpath_evaluate(const struct xpath *xpath, const struct dom *dom, struct meter *meter);

#endif
