/* The contract's XML as the Jansson tree that means the same, so that one reader serves both
 * formats. Text that is not of its field's type stays text, for that reader to refuse. In strict
 * mode, this also reports what .NET's XmlSerializer would throw on or misread. */
#ifndef CONTRACT_XML_TO_JSON_H
#define CONTRACT_XML_TO_JSON_H

#include "contract/json/read_values.h"
#include "util/text/span.h"

/* A document whose root is a record of `type` or, if `is_list`, an ArrayOf them (of strings if
 * `type` is NULL). NULL if it cannot be read at all. */
json_t *xml_to_json(struct reader *reader, struct span text, const struct record_type *type,
                    bool is_list);

#endif
