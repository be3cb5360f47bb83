/* Choosing JSON or XML by the Accept header. */
#ifndef SERVER_HTTP_NEGOTIATE_H
#define SERVER_HTTP_NEGOTIATE_H

#include <stdbool.h>

/* `accept` may be NULL. `by_default` is the answer if it prefers neither format. */
bool negotiate_prefers_xml(const char *accept, bool by_default);

#endif
