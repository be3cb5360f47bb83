/* XML's syntax: UTF-8 or UTF-16 text to a tree of elements, on expat, and escaping. A DOCTYPE is
 * refused, so entities never expand. */
#ifndef UTIL_XML_DOCUMENT_H
#define UTIL_XML_DOCUMENT_H

#include "util/diagnostics.h"
#include "util/text/span.h"

#include <expat.h>

/* expat 2.9 has 64-bit forms of these three, and deprecates the older ones. */
#if XML_MAJOR_VERSION == 2 && XML_MINOR_VERSION < 9
#define XML_GetCurrentByteIndex64 XML_GetCurrentByteIndex
#define XML_GetCurrentLineNumber64 XML_GetCurrentLineNumber
#define XML_GetCurrentColumnNumber64 XML_GetCurrentColumnNumber
#endif

struct xml_element {
    const char *name; /* without its namespace */
    const char *text; /* never NULL; empty if there are children */
    struct xml_element *parent, *first_child, *last_child, *next;
    size_t line; /* of its start tag, counted from 1 */
    bool has_namespace;
    bool is_nil;      /* xsi:nil="true" */
    bool keeps_space; /* xml:space="preserve", or its text is a CDATA section */
    bool has_raw_cr;  /* its text has a CR that was not written as &#xD; */
};

/* Whether the text starts as XML does, in either encoding. */
bool xml_starts_here(struct span text);
/* The root element, or NULL. An error's line counts from diag->line, if that is set. */
const struct xml_element *xml_parse(struct arena *arena, struct span text,
                                    struct diagnostics *diag);

#define XML_DECLARATION "<?xml version=\"1.0\" encoding=\"utf-8\"?>"

/* Escapes text for an element or an attribute. What XML cannot carry becomes U+FFFD. */
void xml_escape(struct buffer *out, const char *text, bool in_attribute);

#endif
