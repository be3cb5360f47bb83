#include "contract/xml/write.h"

#include "util/text/numbers.h"
#include "util/text/unicode.h"

#define NAMESPACES                                                                                 \
    " xmlns:xsd=\"http://www.w3.org/2001/XMLSchema\""                                              \
    " xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\""

static void write_fields(struct buffer *out, size_t depth, const struct record_type *type,
                         const void *record, field_set fields);

static void new_line(struct buffer *out, size_t depth) {
    static const char indent[] = "\n                ";
    size_t length = 1 + depth * 2;
    if (length > sizeof indent - 1)
        length = sizeof indent - 1;
    buffer_append(out, indent, length);
}

/* Writes "<name", then `rest`. */
static void open_tag(struct buffer *out, size_t depth, const char *name, const char *rest) {
    new_line(out, depth);
    buffer_put(out, '<');
    buffer_add(out, name);
    buffer_add(out, rest);
}

static void close_tag(struct buffer *out, const char *name) {
    buffer_add(out, "</");
    buffer_add(out, name);
    buffer_put(out, '>');
}

static void write_text(struct buffer *out, size_t depth, const char *name, const char *text) {
    if (!*text) {
        open_tag(out, depth, name, " />");
        return;
    }
    /* Without the attribute, .NET reads a text of only white space as empty. */
    bool blank = ascii_is_space(*text) && span_trim(span_of(text)).length == 0;
    open_tag(out, depth, name, blank ? " xml:space=\"preserve\">" : ">");
    xml_escape(out, text, false);
    close_tag(out, name);
}

static void write_record(struct buffer *out, size_t depth, const char *name,
                         const struct record_type *type, const void *record, field_set fields) {
    open_tag(out, depth, name, depth ? ">" : NAMESPACES ">");
    write_fields(out, depth + 1, type, record, fields);
    new_line(out, depth);
    close_tag(out, name);
}

static void write_list(struct buffer *out, size_t depth, const char *name,
                       const struct record_type *type, struct list list) {
    open_tag(out, depth, name, depth ? "" : NAMESPACES);
    buffer_add(out, list.count ? ">" : " />");
    if (list.count == 0)
        return;
    for (size_t i = 0; i < list.count; i++) {
        if (type)
            write_record(out, depth + 1, type->name, type, list.items[i], ALL_FIELDS);
        else
            write_text(out, depth + 1, "string", list.items[i]);
    }
    new_line(out, depth);
    close_tag(out, name);
}

static void write_scalar(struct buffer *out, size_t depth, const struct field *field,
                         const void *member) {
    char date[WDS_DATE_TEXT_SIZE];
    open_tag(out, depth, field->name, ">");
    if (field->kind == FIELD_BOOL)
        buffer_add(out, *(const bool *)member ? "true" : "false");
    else if (field->kind == FIELD_INT)
        number_write_whole(out, *(const int32_t *)member);
    else if (field->kind == FIELD_REAL)
        number_write_real(out, *(const double *)member);
    else if (field->kind == FIELD_DATE)
        buffer_add(out, wds_date_format(date, *(const wds_date *)member));
    else
        buffer_add(out, wds_state_name(*(const wds_state *)member));
    close_tag(out, field->name);
}

static void write_fields(struct buffer *out, size_t depth, const struct record_type *type,
                         const void *record, field_set fields) {
    for (size_t i = 0; i < type->count; i++) {
        const struct field *field = &type->fields[i];
        const void *member = field_in(record, field);
        if (!field_set_has(fields, i) || (field->flags & ALIAS))
            continue;
        if (field_is_null(field, member)) {
            if (field->flags & NULLABLE)
                open_tag(out, depth, field->name, " xsi:nil=\"true\" />");
        } else if (field->kind == FIELD_TEXT) {
            write_text(out, depth, field->name, pointer_at(member));
        } else if (field->kind == FIELD_RECORD) {
            write_record(out, depth, field->name, field->type, pointer_at(member), ALL_FIELDS);
        } else if (field->kind == FIELD_LIST) {
            write_list(out, depth, field->name, field->type, list_at(member));
        } else {
            write_scalar(out, depth, field, member);
        }
    }
}

void xml_write_record(struct buffer *out, const struct record_type *type, const void *record,
                      field_set fields) {
    buffer_add(out, XML_DECLARATION);
    write_record(out, 0, type->name, type, record, fields);
}

void xml_write_list(struct buffer *out, const struct record_type *type, const void *list) {
    buffer_add(out, XML_DECLARATION);
    if (type) {
        struct buffer name = {0};
        buffer_format(&name, "ArrayOf%s", type->name);
        write_list(out, 0, buffer_text(&name), type, list_at(list));
        if (name.failed)
            out->failed = true;
        buffer_free(&name);
    } else {
        write_list(out, 0, "ArrayOfString", NULL, list_at(list));
    }
}
