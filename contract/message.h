/* A whole request or reply body, in either format. */
#ifndef CONTRACT_MESSAGE_H
#define CONTRACT_MESSAGE_H

#include "contract/json/read.h"

enum wire_format { WIRE_JSON, WIRE_JSON_CAMEL, WIRE_XML };

const char *message_content_type(enum wire_format format);

void message_write_record(struct buffer *out, enum wire_format format,
                          const struct record_type *type, const void *record, field_set fields);
/* Any wds_*_list of records of `type`, or of strings if that is NULL. */
void message_write_list(struct buffer *out, enum wire_format format, const struct record_type *type,
                        const void *list);

/* Judged by the first character, since Content-Type is often wrong or missing. */
bool message_is_xml(struct span body);
/* A new tree of the body, for read_record or read_list; or NULL. */
json_t *message_parse(struct reader *reader, struct span body, const struct record_type *type,
                      bool is_list);
/* Parses the body and fills the zeroed record or, if `is_list`, the list. */
bool message_read(struct reader *reader, struct span body, const struct record_type *type,
                  bool is_list, void *out);

/* The contract's records as XML. They are written byte for byte as .NET's XmlSerializer writes
 * them.
 *
 * They are read as the Jansson tree that means the same, so that one reader serves both formats.
 * Text that is not of its field's type stays text, for that reader to refuse. A strict reader also
 * reports what XmlSerializer would throw on or misread. */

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
