/* The contract's records as XML, byte for byte as .NET's XmlSerializer writes them. */
#ifndef CONTRACT_XML_WRITE_H
#define CONTRACT_XML_WRITE_H

#include "contract/fields.h"
#include "util/xml/escape.h"

#include <jansson.h>

/* The element of an item of each type, in a list that the contract lacks. */
extern const char *const xml_item_names[JSON_NULL + 1];

/* The root element of a record of `type`, or of a list of them. A NULL `type` is a string. */
enum { XML_ROOT_NAME_SIZE = 64 };
void xml_root_name(char out[XML_ROOT_NAME_SIZE], const struct record_type *type, bool is_list);

/* A document of one record, with the members that are in `fields`. */
void xml_write_record(struct buffer *out, const struct record_type *type, const void *record,
                      field_set fields);
/* A document of any wds_*_list: ArrayOf records of `type`, or ArrayOfString if that is NULL. */
void xml_write_list(struct buffer *out, const struct record_type *type, const void *list);

#endif
