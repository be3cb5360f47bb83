/* Finds the values in JSON or XML, and their names. A parser would refuse a body that is cut off or
 * malformed, and those are the ones that people look at. */
#ifndef UTIL_MASKING_SCANNER_H
#define UTIL_MASKING_SCANNER_H

#include "util/text/span.h"

struct token {
    /* An object, a list and an element each open and close. */
    enum { TOKEN_END, TOKEN_OPEN, TOKEN_CLOSE, TOKEN_VALUE } kind;
    struct span name; /* empty for an item of a list, and for an element's text */
    struct span text; /* of a value, still escaped */
    char escape;      /* the character that starts an escape in it; 0 in a bare value or CDATA */
};

/* Set the first two members. */
struct scanner {
    struct span rest;
    bool is_xml, is_in_tag;
};

struct token scanner_next(struct scanner *scanner);

#endif
