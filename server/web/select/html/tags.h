/* The names in tags as a page writes them. Gumbo keeps only those that it knows. */
#ifndef SERVER_WEB_SELECT_HTML_TAGS_H
#define SERVER_WEB_SELECT_HTML_TAGS_H

#include "util/text/span.h"

#include <gumbo.h>

/* An element that Gumbo does not know is given this tag while an end tag must pass it by. No rule
 * of the parser mentions it. */
#define TAG_OF_BYSTANDER GUMBO_TAG_NEXTID

static inline bool tag_ends_name(char c) {
    return ascii_is_space(c) || c == '\f' || c == '/' || c == '>';
}

/* The name in the start or end tag that the text begins with. */
static inline struct span tag_name_in(struct span text) {
    while (span_starts_with(text, "</>")) /* Gumbo counts these as a part of the next tag */
        text = span_from(text, 3);
    if (text.length == 0)
        return span_of("");
    text = span_from(text, span_starts_with(text, "</") ? 2 : 1);
    size_t length = 0;
    while (length < text.length && !tag_ends_name(text.start[length]))
        length++;
    return (struct span){text.start, length};
}

static inline struct span tag_name_of(const GumboElement *element) {
    return tag_name_in((struct span){element->original_tag.data, element->original_tag.length});
}

static inline bool tag_is_unknown(const GumboElement *element) {
    return element->tag == GUMBO_TAG_UNKNOWN || element->tag == TAG_OF_BYSTANDER;
}

#endif
