/* Changes to Gumbo's tree while it grows, where Gumbo would otherwise abort, or go on differently
 * from a browser. */
#ifndef SERVER_WEB_SELECT_HTML_REPAIRS_H
#define SERVER_WEB_SELECT_HTML_REPAIRS_H

#include "util/text/span.h"

#include <gumbo.h>

/* For an element or a comment that has its parent, before Gumbo handles the next tag. */
void repair_new_node(GumboNode *node, struct span page);

#endif
