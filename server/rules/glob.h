/* The patterns of Match fixtures. */
#ifndef SERVER_RULES_GLOB_H
#define SERVER_RULES_GLOB_H

#include <stdbool.h>

/* A star is any text, slashes included, and ? any one character. Brackets are plain, as in URLs. */
bool glob_fits(const char *pattern, const char *text);

#endif
