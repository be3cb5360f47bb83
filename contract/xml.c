#include "contract/message.h"

#include "util/json/parse.h"
#include "util/text/numbers.h"
#include "util/text/unicode.h"
#include "util/xml/document.h"

#include <stdio.h>

/* Writing */

enum { ROOT_NAME_SIZE = 64 };

#define NAMESPACES                                                                                 \
    " xmlns:xsd=\"http://www.w3.org/2001/XMLSchema\""                                              \
    " xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\""

/* The element of an item of each type, in a list that the contract lacks. */
static const char *const item_names[JSON_NULL + 1] = {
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
        write_any(out, depth + 1, item_names[json_typeof(item)], item);
    }
    write_members(out, depth + 1, value);
    if (json_array_size(value) || json_object_size(value))
        new_line(out, depth);
    close_tag(out, name);
}

static void write_extras(struct buffer *out, size_t depth, const char *text) {
    json_t *extras = parse_own_json(text, out);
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

/* The root element of a record of `type`, or of a list of them. A NULL `type` is a string. */
static void name_root(char out[ROOT_NAME_SIZE], const struct record_type *type, bool is_list) {
    snprintf(out, ROOT_NAME_SIZE, "%s%s", is_list ? "ArrayOf" : "", type ? type->name : "String");
}

void xml_write_record(struct buffer *out, const struct record_type *type, const void *record,
                      field_set fields) {
    buffer_add(out, XML_DECLARATION);
    write_record(out, 0, type->name, type, record, fields);
}

void xml_write_list(struct buffer *out, const struct record_type *type, const void *list) {
    char name[ROOT_NAME_SIZE];
    name_root(name, type, true);
    buffer_add(out, XML_DECLARATION);
    write_list(out, 0, name, type, list_at(list));
}

/* Reading */

/* Each converter returns a new reference, or NULL without memory. */

static json_t *convert_field(struct reader *reader, const struct xml_element *element,
                             const struct field *field);

static bool is_named(const struct reader *reader, const struct xml_element *element,
                     const char *name) {
    return reader->mode == READ_FIXTURE ? text_same_word(element->name, name)
                                        : strcmp(element->name, name) == 0;
}

static void check_namespace(struct reader *reader, const struct xml_element *element) {
    if (reader->mode == READ_STRICT && element->has_namespace &&
        !(element->parent && element->parent->has_namespace))
        FAIL(reader->diag,
             "<%.60s> is in a namespace; the vendor's client reads only elements that have none",
             element->name);
}

static json_t *convert_text(struct reader *reader, const struct xml_element *element) {
    if (reader->mode == READ_STRICT && element->has_raw_cr)
        FAIL(reader->diag, "holds a raw CR, which the vendor's client loses; write &#xD;");
    if (reader->mode == READ_STRICT && *element->text && !element->keeps_space &&
        span_trim(span_of(element->text)).length == 0)
        FAIL(reader->diag, "is white space only, which the vendor's client reads as empty; add "
                           "xml:space=\"preserve\"");
    return json_string(element->text);
}

/* Whether the element holds this word: in any case, unless the mode is strict. */
static bool holds_word(const struct reader *reader, const struct xml_element *element,
                       const char *word) {
    if (!span_is(span_trim(span_of(element->text)), word))
        return false;
    return reader->mode != READ_STRICT || strstr(element->text, word);
}

static json_t *convert_scalar(struct reader *reader, const struct xml_element *element,
                              enum field_kind kind) {
    struct span text = span_trim(span_of(element->text));
    int64_t whole;
    double real;
    if (element->first_child)
        return json_object();
    if (kind == FIELD_TEXT)
        return convert_text(reader, element);
    if (kind == FIELD_STATE)
        return json_string(element->text);
    if (kind == FIELD_INT && number_parse_whole(&whole, text))
        return json_integer(whole);
    if (kind == FIELD_REAL && number_parse_real(&real, text))
        return json_real(real);
    if (kind == FIELD_BOOL) {
        if (holds_word(reader, element, "false") || span_is(text, "0"))
            return json_false();
        if (holds_word(reader, element, "true") || span_is(text, "1"))
            return json_true();
    }
    return json_stringn(text.start, text.length);
}

static bool holds_only_text(const struct xml_element *element) {
    return span_trim(span_of(element->text)).length > 0;
}

static json_t *convert_list(struct reader *reader, const struct xml_element *element,
                            const struct record_type *type) {
    if (holds_only_text(element))
        return json_string(element->text);
    const char *item_name = type ? type->name : "string";
    struct field item = item_field(&(struct field){.type = type});
    json_t *array = json_array();
    for (const struct xml_element *child = element->first_child; array && child;
         child = child->next) {
        if (!is_named(reader, child, item_name)) {
            FAIL(reader->diag, "holds <%.60s>, but its items must be <%s>", child->name, item_name);
            continue;
        }
        diagnostics_enter_index(reader->diag, json_array_size(array));
        json_tree_add(&array, NULL, convert_field(reader, child, &item));
        diagnostics_leave(reader->diag);
    }
    return array;
}

/* Whether its children are all named as items are, or are several of one name. */
static bool looks_like_list(const struct xml_element *element) {
    const struct xml_element *first = element->first_child;
    bool are_items = true;
    bool are_alike = first->next != NULL;
    for (const struct xml_element *child = first; child; child = child->next) {
        if (text_list_index(item_names, COUNT_OF(item_names), child->name) < 0)
            are_items = false;
        if (strcmp(child->name, first->name) != 0)
            are_alike = false;
    }
    return are_items || are_alike;
}

/* As json_tree_add, but a name that comes again gets a list of its values. */
static void add_unknown(json_t **tree, const char *name, json_t *value) {
    json_t *earlier = json_object_get(*tree, name);
    if (json_is_array(earlier))
        value = json_array_append_new(earlier, value) == 0 ? json_incref(earlier) : NULL;
    else if (earlier)
        value = json_pack("[Oo]", earlier, value);
    json_tree_add(tree, name, value);
}

/* An element that the contract lacks. Its type is not known, so each value stays text. */
static json_t *convert_unknown(const struct xml_element *element) {
    if (element->is_nil)
        return json_null();
    if (!element->first_child)
        return json_string(element->text);
    bool is_list = looks_like_list(element);
    json_t *tree = is_list ? json_array() : json_object();
    for (const struct xml_element *child = element->first_child; tree && child; child = child->next)
        add_unknown(&tree, is_list ? NULL : child->name, convert_unknown(child));
    return tree;
}

/* A field's name in the wrong case is ignored, as the vendor's client does. So is an alias. */
static bool may_be_extra(const struct reader *reader, const struct xml_element *child,
                         const struct record_type *type) {
    return reader->mode == READ_MESSAGE && field_of_extras(type) &&
           !field_named(type, child->name) && !text_same_word(child->name, "Error");
}

static void add_member(struct reader *reader, json_t **object, const struct xml_element *child,
                       const struct record_type *type) {
    for (const struct field *field = type->fields; field < type->fields + type->count; field++) {
        if ((field->flags & EXTRAS) || ((field->flags & ALIAS) && reader->mode != READ_FIXTURE))
            continue;
        if (!is_named(reader, child, field->name)) {
            if (reader->mode == READ_STRICT && text_same_word(child->name, field->name))
                FAIL_AT(reader->diag, field->name,
                        "is spelled <%s>, which the vendor's client ignores", child->name);
            continue;
        }
        diagnostics_enter(reader->diag, field->name);
        if (json_object_get(*object, field->name))
            FAIL(reader->diag, "is given twice");
        json_tree_add(object, field->name, convert_field(reader, child, field));
        diagnostics_leave(reader->diag);
        return;
    }
    /* Not a field of the record. A fixture keeps every such element, such as Id, for its reader to
     * use or refuse. A peer's message keeps Error, and what may become extras. */
    if (is_named(reader, child, "Error")) {
        json_t *error = child->is_nil || !*child->text ? json_null() : json_string(child->text);
        json_tree_add(object, child->name, error);
    } else if (reader->mode == READ_FIXTURE || may_be_extra(reader, child, type)) {
        add_unknown(object, child->name, convert_unknown(child));
    }
}

static json_t *convert_record(struct reader *reader, const struct xml_element *element,
                              const struct record_type *type) {
    if (holds_only_text(element))
        return json_string(element->text);
    json_t *object = json_object();
    for (const struct xml_element *child = element->first_child; object && child;
         child = child->next)
        add_member(reader, &object, child, type);
    /* XML leaves null out, so what is absent must not get a fixture's default. */
    for (size_t i = 0; object && i < type->count; i++) {
        const struct field *field = &type->fields[i];
        if (field_can_be_null(field) && !(field->flags & EXTRAS) &&
            !json_object_get(object, field->name))
            json_tree_add(&object, field->name, json_null());
    }
    return object;
}

static json_t *convert_field(struct reader *reader, const struct xml_element *element,
                             const struct field *field) {
    check_namespace(reader, element);
    if (element->is_nil) {
        if (reader->mode == READ_STRICT && field_can_be_null(field) && !(field->flags & NULLABLE))
            FAIL(reader->diag, "is xsi:nil, which the vendor's client reads as a blank value; "
                               "leave the element out");
        return json_null();
    }
    if (field->kind == FIELD_RECORD)
        return convert_record(reader, element, field->type);
    if (field->kind == FIELD_LIST)
        return convert_list(reader, element, field->type);
    return convert_scalar(reader, element, field->kind);
}

json_t *xml_to_json(struct reader *reader, struct span text, const struct record_type *type,
                    bool is_list) {
    char root_name[ROOT_NAME_SIZE];
    name_root(root_name, type, is_list);
    struct arena elements = {0};
    json_t *tree = NULL;
    const struct xml_element *root = xml_parse(&elements, text, reader->diag);
    if (root && !is_named(reader, root, root_name)) {
        FAIL(reader->diag, "the root element is <%.60s>; expected <%s>", root->name, root_name);
    } else if (root) {
        check_namespace(reader, root);
        if (is_list || !type)
            tree = convert_list(reader, root, type);
        else
            tree = convert_record(reader, root, type);
        if (!tree)
            FAIL_NO_MEMORY(reader->diag);
    }
    arena_free(&elements);
    return tree;
}
