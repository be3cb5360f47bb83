/* Text to a Jansson tree, with faults that a person can act on. */
#ifndef UTIL_JSON_PARSE_H
#define UTIL_JSON_PARSE_H

#include "util/faults.h"
#include "util/text/span.h"

#include <jansson.h>

/* Far more than any document needs, and little enough for a small thread stack. */
enum { MAX_NESTING = 128 };

struct span skip_bom(struct span text);

/* A flag beside Jansson's: half a surrogate pair, which JSON's grammar allows, becomes U+FFFD. */
enum { MEND_SURROGATES = 1 << 20 };

/* Parses any one JSON value; `flags` are Jansson's. Strings may hold NULs. A fault's place counts
 * from faults->line and faults->column, if they are set. */
json_t *parse_json(struct span text, size_t flags, struct faults *faults);

/* The member whose key is `name` in any case, or NULL. */
json_t *member_named(const json_t *object, const char *name);

#endif
