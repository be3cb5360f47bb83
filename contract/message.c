#include "contract/message.h"

#include "contract/json/write.h"
#include "util/json/parse.h"

const char *message_content_type(enum wire_format format) {
    return format == WIRE_XML ? "application/xml; charset=utf-8"
                              : "application/json; charset=utf-8";
}

void message_write_record(struct buffer *out, enum wire_format format,
                          const struct record_type *type, const void *record, field_set fields) {
    struct emitter json = {.out = out, .camel = format == WIRE_JSON_CAMEL, .merges = true};
    if (format == WIRE_XML)
        xml_write_record(out, type, record, fields);
    else
        write_json_record(&json, type, record, fields);
}

void message_write_list(struct buffer *out, enum wire_format format, const struct record_type *type,
                        const void *list) {
    struct emitter json = {.out = out, .camel = format == WIRE_JSON_CAMEL};
    if (format == WIRE_XML)
        xml_write_list(out, type, list);
    else
        write_json_list(&json, type, list);
}

bool message_is_xml(struct span body) {
    return span_starts_with(span_trim(span_skip_bom(body)), "<");
}

json_t *message_parse(struct reader *reader, struct span body, const struct record_type *type,
                      bool is_list) {
    body = span_skip_bom(body);
    if (span_trim(body).length == 0) {
        FAIL(reader->diag, "the body is empty");
        return NULL;
    }
    if (message_is_xml(body))
        return xml_to_json(reader, body, type, is_list);
    return parse_json(body, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, reader->diag);
}

bool message_read(struct reader *reader, struct span body, const struct record_type *type,
                  bool is_list, void *out) {
    size_t errors_before = reader->diag->count;
    json_t *tree = message_parse(reader, body, type, is_list);
    if (tree && is_list)
        read_list(reader, tree, type, out);
    else if (tree)
        read_record(reader, tree, type, out);
    json_decref(tree);
    return reader->diag->count == errors_before;
}
