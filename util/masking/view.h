/* Copies a text and replaces parts of it. A part may be found in a decoded view of the text; then
 * the bytes that it was decoded from are replaced. */
#ifndef UTIL_MASKING_VIEW_H
#define UTIL_MASKING_VIEW_H

#include "util/text/span.h"

/* The source is copied to `out` up to each secret in turn. */
struct masker {
    struct buffer *out;
    struct span source;
    size_t copied;
};

/* The source, or a part of it with its escapes decoded. */
struct view {
    struct masker *masker;
    const char *start;
    const size_t *origins; /* each byte's offset in the source; NULL for the source itself */
    int depth, nesting;    /* how many texts it is within, and how many objects or elements */
    int json_depth;        /* how many JSON strings it is within */
};

struct view view_begin(struct masker *masker, struct buffer *out, struct span source);
/* Copies what is left of the source. */
void view_finish(const struct masker *masker);

/* Parts must come in the order of the source. One that starts in an earlier one is ignored. */
void view_replace(struct view view, struct span secret, const char *replacement);

/* Decodes a part in which `escape` (a backslash, & or %; or 0 for none) starts each escape, and
 * makes the view one of that. Free *memory when done with both. False without memory. */
bool view_decode(struct view *view, struct span *part, char escape, void **memory);

#endif
