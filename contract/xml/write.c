#include "contract/xml/write.h"

#include "contract/json/extras.h"
#include "util/text/numbers.h"
#include "util/text/unicode.h"

#include <stdio.h>

#define NAMESPACES                                                                                 \
    " xmlns:xsd=\"http://www.w3.org/2001/XMLSchema\""                                              \
    " xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\""

const char *const xml_item_names[JSON_NULL + 1] = {
    [JSON_OBJECT] = "anyType", [JSON_ARRAY] = "anyType", [JSON_STRING] = "string",
    [JSON_INTEGER] = "int",    [JSON_REAL] = "double",   [JSON_TRUE] = "boolean",
    [JSON_FALSE] = "boolean",  [JSON_NULL] = "anyType"};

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

/* What a name cannot hold is spelled as .NET does: "$id" is _x0024_id. */
static void add_name(struct buffer *out, const char *key) {
    if (!*key)
        buffer_put(out, '_');
    for (const char *at = key; *at;) {
        char byte = *at;
        bool may_follow = ascii_is_digit(byte) || byte == '-' || byte == '.';
        bool is_plain = ascii_is_letter(byte) || byte == '_' || (may_follow && at > key);
        unsigned code = (unsigned)unicode_next(&at);
        if (is_plain)
            buffer_put(out, byte);
        else
            buffer_format(out, "_x%0*X_", code > 0xFFFF ? 8 : 4, code);
    }
}

static void write_any(struct buffer *out, size_t depth, const char *name, const json_t *value);

static void write_members(struct buffer *out, size_t depth, const json_t *object) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        struct buffer name = {0};
        add_name(&name, key);
        write_any(out, depth, buffer_text(&name), value);
        if (name.failed)
            out->failed = true;
        buffer_free(&name);
    }
}

static void write_any(struct buffer *out, size_t depth, const char *name, const json_t *value) {
    if (json_is_string(value)) {
        write_text(out, depth, name, json_string_value(value));
        return;
    }
    if (json_is_null(value)) {
        open_tag(out, depth, name, " xsi:nil=\"true\" />");
        return;
    }
    open_tag(out, depth, name, ">");
    if (json_is_boolean(value))
        buffer_add(out, json_is_true(value) ? "true" : "false");
    else if (json_is_integer(value))
        number_write_whole(out, json_integer_value(value));
    else if (json_is_real(value))
        number_write_real(out, json_real_value(value));
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_t *item = json_array_get(value, i);
        write_any(out, depth + 1, xml_item_names[json_typeof(item)], item);
    }
    write_members(out, depth + 1, value);
    if (json_array_size(value) || json_object_size(value))
        new_line(out, depth);
    close_tag(out, name);
}

static void write_extras(struct buffer *out, size_t depth, const char *text) {
    json_t *extras = extras_parse(text, out);
    write_members(out, depth, extras);
    json_decref(extras);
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
        } else if (field->flags & EXTRAS) {
            write_extras(out, depth, pointer_at(member));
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

void xml_root_name(char out[XML_ROOT_NAME_SIZE], const struct record_type *type, bool is_list) {
    snprintf(out, XML_ROOT_NAME_SIZE, "%s%s", is_list ? "ArrayOf" : "",
             type ? type->name : "String");
}

void xml_write_record(struct buffer *out, const struct record_type *type, const void *record,
                      field_set fields) {
    buffer_add(out, XML_DECLARATION);
    write_record(out, 0, type->name, type, record, fields);
}

void xml_write_list(struct buffer *out, const struct record_type *type, const void *list) {
    char name[XML_ROOT_NAME_SIZE];
    xml_root_name(name, type, true);
    buffer_add(out, XML_DECLARATION);
    write_list(out, 0, name, type, list_at(list));
}
