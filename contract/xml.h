/* The contract's records as XML. They are written byte for byte as .NET's XmlSerializer writes
 * them.
 *
 * They are read as the Jansson tree that means the same, so that one reader serves both formats.
 * Text that is not of its field's type stays text, for that reader to refuse. A strict reader also
 * reports what XmlSerializer would throw on or misread. */
#ifndef CONTRACT_XML_H
#define CONTRACT_XML_H

#include "contract/json/read_values.h"
#include "util/text/span.h"

/* A document of one record, with the members that are in `fields`. */
void xml_write_record(struct buffer *out, const struct record_type *type, const void *record,
                      field_set fields);
/* A document of any wds_*_list: ArrayOf records of `type`, or ArrayOfString if that is NULL. */
void xml_write_list(struct buffer *out, const struct record_type *type, const void *list);

/* A document whose root is a record of `type` or, if `is_list`, an ArrayOf them (of strings if
 * `type` is NULL). NULL if it cannot be read at all. */
json_t *xml_to_json(struct reader *reader, struct span text, const struct record_type *type,
                    bool is_list);

#endif
