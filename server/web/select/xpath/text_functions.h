/* XPath's functions on strings. They count characters, not bytes. */
#ifndef SERVER_WEB_SELECT_XPATH_TEXT_FUNCTIONS_H
#define SERVER_WEB_SELECT_XPATH_TEXT_FUNCTIONS_H

#include "server/web/select/xpath/functions.h"

struct value xpath_concat(const struct call *call);
struct value xpath_contains(const struct call *call);
struct value xpath_normalize_space(const struct call *call);
struct value xpath_starts_with(const struct call *call);
struct value xpath_string_length(const struct call *call);
struct value xpath_substring(const struct call *call);
struct value xpath_substring_after(const struct call *call);
struct value xpath_substring_before(const struct call *call);
struct value xpath_translate(const struct call *call);

/* Takes the next word off `rest`. It is empty once there are no more. */
struct span xpath_next_word(struct span *rest);
/* A half goes up. */
double xpath_round(double number);

#endif
