/* A whole request or reply body, in either format. */
#ifndef CONTRACT_MESSAGE_H
#define CONTRACT_MESSAGE_H

#include "contract/json/read_values.h"
#include "util/buffer.h"
#include "util/text/span.h"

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

#endif
