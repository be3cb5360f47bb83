/* Rewrites a page before Gumbo reads it, where Gumbo would read an ordinary page unlike a browser.
 *
 * - Gumbo overflows on a character reference past U+10FFFF. It gets one to U+FFFD.
 * - It misses an end tag of SVG that has a space in it. It gets end tags with only their names.
 * - It puts the last text of a form after the form. It gets an empty comment before </form>.
 * - It takes most old doctypes for new ones. It gets a doctype with no name, which means quirks.
 * - It takes all unknown elements for the same, so </my-card> closes <my-icon>. Then my-card gets
 *   an alias: a tag that Gumbo knows, and that the page does not use.
 *
 * Scripts, styles and comments stay as they are. */
#ifndef SERVER_WEB_PARSE_HTML_SOURCE_H
#define SERVER_WEB_PARSE_HTML_SOURCE_H

#include "server/web/parse/builder.h"

#include <gumbo.h>

/* What each </form> is rewritten as. The reader leaves the comment out. */
#define HTML_FORM_END "<!></form>"

/* It starts zeroed. */
struct html_aliases {
    char name_of[GUMBO_TAG_LAST][64]; /* of the unknown element that this tag stands for, or "" */
    bool is_taken[GUMBO_TAG_LAST];    /* by the page, or as an alias */
};

struct html_source {
    struct span text; /* in the builder's scratch */
    /* The length of a first part in which very many tags are left open; or 0. */
    size_t unclosed_length;
};

struct html_source html_source_rewrite(struct builder *builder, struct span page,
                                       struct html_aliases *aliases);
/* Gives the name an alias from the next rewrite on. False if it has one, or none is left. */
bool html_source_add_alias(struct html_aliases *aliases, struct span name);

bool html_source_ends_name(char c);
/* The name in the start or end tag that the text begins with. */
struct span html_source_tag_name(struct span text);

#endif
