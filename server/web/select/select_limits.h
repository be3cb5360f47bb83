/* The limits on pages and selectors, beside MAX_PAGE_BYTES. */
#ifndef SERVER_WEB_SELECT_SELECT_LIMITS_H
#define SERVER_WEB_SELECT_SELECT_LIMITS_H

#include "util/macros.h"

#define MAX_PAGE_STRING_BYTES (64 * MIB) /* of names and values, which bad nesting can repeat */
#define MAX_RESULT_BYTES (32 * MIB)      /* of one request's values, and of one XPath string */

/* The processor time that parsing may take: so much for any page, and more for each MiB. */
#define MAX_PARSE_SECONDS 1.0
#define MAX_PARSE_SECONDS_PER_MIB 0.75

enum {
    MAX_PAGE_DEPTH = 1024,
    MAX_PAGE_NODES = 3000000,      /* elements, attributes, texts and comments */
    MAX_ELEMENT_ATTRIBUTES = 1024, /* of one element */
    MAX_SELECTOR_BYTES = 16384,
    MAX_SELECTOR_DEPTH = 32,        /* of brackets */
    MAX_SELECTOR_STEPS = 300000000, /* of one request; a step is about one look at one node */
    MAX_RESULT_VALUES = 2000000     /* of one request */
};

#endif
