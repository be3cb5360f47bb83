/* Runs Gumbo, which has no limits of its own and aborts on some pages, so that it always returns.
 */
#ifndef SERVER_WEB_SELECT_HTML_GUARD_H
#define SERVER_WEB_SELECT_HTML_GUARD_H

#include "server/web/select/builder.h"

#include <gumbo.h>

/* The document, which lives in the arena and points into the text. NULL if the builder has failed.
 * The tag of an SVG or MathML element may be lost, so read its name with tag_name_of. */
const GumboNode *guard_parse(struct arena *arena, struct span text, struct builder *builder);

#endif
