/* The contract's records as XML, byte for byte as .NET's XmlSerializer writes them. */
#ifndef CONTRACT_XML_WRITE_H
#define CONTRACT_XML_WRITE_H

#include "contract/fields.h"
#include "util/buffer.h"

#define XML_DECLARATION "<?xml version=\"1.0\" encoding=\"utf-8\"?>"

/* Escapes text for an element or an attribute. What XML cannot carry becomes U+FFFD. */
void xml_escape(struct buffer *out, const char *text, bool in_attribute);

/* A document of one record, with the members that are in `fields`. */
void xml_write_record(struct buffer *out, const struct record_type *type, const void *record,
                      field_set fields);
/* A document of any wds_*_list: ArrayOf records of `type`, or ArrayOfString if that is NULL. */
void xml_write_list(struct buffer *out, const struct record_type *type, const void *list);

#endif
