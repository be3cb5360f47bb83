/* What every XML writer needs. */
#ifndef UTIL_XML_ESCAPE_H
#define UTIL_XML_ESCAPE_H

#include "util/buffer.h"

#define XML_DECLARATION "<?xml version=\"1.0\" encoding=\"utf-8\"?>"

/* Escapes text for an element or an attribute. What XML cannot carry becomes U+FFFD. */
void xml_escape(struct buffer *out, const char *text, bool in_attribute);

#endif
