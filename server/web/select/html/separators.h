/* A separator is a comment that is put into a page before Gumbo reads it, to steer it round these
 * faults:
 * - It fails an assertion if text follows a CDATA section in <table><svg><title>.
 * - It puts the last text of a form after the form.
 * - It takes all elements that it does not know for the same, so </my-card> closes <my-icon>.
 * - It does not know an end tag of SVG that has a space in it, such as </svg >.
 *
 * Only the parser can tell markup from the same characters in a script or a value. So a separator
 * may land in any text, and whoever reads the tree must remove it. */
#ifndef SERVER_WEB_SELECT_HTML_SEPARATORS_H
#define SERVER_WEB_SELECT_HTML_SEPARATORS_H

#include "util/text/span.h"

#define SEPARATOR_TEXT "wdsmock:separator"

/* These two give the text itself if there is nothing to change. Otherwise the result is in `out`,
 * which the caller checks for failure. */
struct span separators_add(struct buffer *out, struct span page);
struct span separators_remove(struct buffer *out, struct span text);

#endif
