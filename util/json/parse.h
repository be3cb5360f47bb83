/* Text to a Jansson tree, with errors that a person can act on. */
#ifndef UTIL_JSON_PARSE_H
#define UTIL_JSON_PARSE_H

#include "util/diagnostics.h"
#include "util/text/span.h"

#include <jansson.h>

/* Far more than any document needs, and little enough for a small thread stack. */
enum { MAX_NESTING = 128 };

/* Flags beside Jansson's. */
enum {
    MEND_SURROGATES = 1 << 20,     /* half a surrogate pair, which JSON allows, becomes U+FFFD */
    ALLOW_ONE_MORE_LEVEL = 1 << 21 /* for a document that was stored inside a wrapper of ours */
};

/* Parses any one JSON value; `flags` are Jansson's. Strings may hold NULs. An error's place counts
 * from diag->line and diag->column, if they are set. */
json_t *parse_json(struct span text, size_t flags, struct diagnostics *diag);
/* For valid text that we wrote, on its way to `out`. NULL without memory, which `out` records. */
json_t *parse_own_json(const char *text, struct buffer *out);

/* The member whose key is `name` in any case, or NULL. */
json_t *parse_find_member(const json_t *object, const char *name);

/* Takes over `value`. `name` is NULL for an array. Without memory, sets *container to NULL. */
void json_tree_add(json_t **container, const char *name, json_t *value);

#endif
