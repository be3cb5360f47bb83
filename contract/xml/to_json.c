#include "contract/xml/to_json.h"

#include "contract/json/extras.h"
#include "contract/xml/write.h"
#include "util/text/numbers.h"
#include "util/xml/document.h"

/* Each converter returns a new reference, or NULL without memory. */

static json_t *convert_record(struct reader *reader, const struct xml_element *element,
                              const struct record_type *type);

static bool is_named(const struct reader *reader, const struct xml_element *element,
                     const char *name) {
    return reader->mode == READ_FIXTURE ? ascii_same_word(element->name, name)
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

static json_t *convert_item(struct reader *reader, const struct xml_element *element,
                            const struct record_type *type) {
    check_namespace(reader, element);
    if (element->is_nil)
        return json_null();
    if (type)
        return convert_record(reader, element, type);
    return convert_scalar(reader, element, FIELD_TEXT);
}

static json_t *convert_list(struct reader *reader, const struct xml_element *element,
                            const struct record_type *type) {
    if (holds_only_text(element))
        return json_string(element->text);
    const char *item_name = type ? type->name : "string";
    json_t *array = json_array();
    for (const struct xml_element *child = element->first_child; array && child;
         child = child->next) {
        if (!is_named(reader, child, item_name)) {
            FAIL(reader->diag, "holds <%.60s>, but its items must be <%s>", child->name, item_name);
            continue;
        }
        diagnostics_enter_index(reader->diag, json_array_size(array));
        json_t *item = convert_item(reader, child, type);
        diagnostics_leave(reader->diag);
        if (json_array_append_new(array, item) != 0) {
            json_decref(array);
            array = NULL;
        }
    }
    return array;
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

/* Whether its children are all named as items are, or are several of one name. */
static bool looks_like_list(const struct xml_element *element) {
    const struct xml_element *first = element->first_child;
    bool are_items = true;
    bool are_alike = first->next != NULL;
    for (const struct xml_element *child = first; child; child = child->next) {
        if (strings_index(xml_item_names, COUNT_OF(xml_item_names), child->name) < 0)
            are_items = false;
        if (strcmp(child->name, first->name) != 0)
            are_alike = false;
    }
    return are_items || are_alike;
}

/* Takes over `value`. A name that comes again gets a list of its values. False without memory. */
static bool add_unknown(json_t *object, const char *name, json_t *value) {
    json_t *earlier = json_object_get(object, name);
    if (json_is_array(earlier))
        return json_array_append_new(earlier, value) == 0;
    return json_object_set_new(object, name, earlier ? json_pack("[Oo]", earlier, value) : value) ==
           0;
}

/* An element that the contract lacks. Its type is not known, so each value stays text. */
static json_t *convert_unknown(const struct xml_element *element) {
    if (element->is_nil)
        return json_null();
    if (!element->first_child)
        return json_string(element->text);
    bool is_list = looks_like_list(element);
    json_t *tree = is_list ? json_array() : json_object();
    bool ok = tree != NULL;
    for (const struct xml_element *child = element->first_child; ok && child; child = child->next) {
        json_t *value = convert_unknown(child);
        ok = is_list ? json_array_append_new(tree, value) == 0
                     : add_unknown(tree, child->name, value);
    }
    if (ok)
        return tree;
    json_decref(tree);
    return NULL;
}

/* A field's name in the wrong case is ignored, as the vendor's client does. So is an alias. */
static bool may_be_extra(const struct reader *reader, const struct xml_element *child,
                         const struct record_type *type) {
    return reader->mode == READ_MESSAGE && extras_field_of(type) &&
           !field_named(type, child->name) && !ascii_same_word(child->name, "Error");
}

/* False without memory. */
static bool add_member(struct reader *reader, json_t *object, const struct xml_element *child,
                       const struct record_type *type) {
    for (const struct field *field = type->fields; field < type->fields + type->count; field++) {
        if ((field->flags & EXTRAS) || ((field->flags & ALIAS) && reader->mode != READ_FIXTURE))
            continue;
        if (!is_named(reader, child, field->name)) {
            if (reader->mode == READ_STRICT && ascii_same_word(child->name, field->name))
                FAIL_AT(reader->diag, field->name,
                        "is spelled <%s>, which the vendor's client ignores", child->name);
            continue;
        }
        diagnostics_enter(reader->diag, field->name);
        if (json_object_get(object, field->name))
            FAIL(reader->diag, "is given twice");
        json_t *value = convert_field(reader, child, field);
        diagnostics_leave(reader->diag);
        return json_object_set_new(object, field->name, value) == 0;
    }
    /* Not a field of the record. A fixture keeps every such element, such as Id, for its reader to
     * use or refuse. A peer's message keeps Error, and what may become extras. */
    if (is_named(reader, child, "Error")) {
        json_t *error = child->is_nil || !*child->text ? json_null() : json_string(child->text);
        return json_object_set_new(object, child->name, error) == 0;
    }
    if (reader->mode == READ_FIXTURE || may_be_extra(reader, child, type))
        return add_unknown(object, child->name, convert_unknown(child));
    return true;
}

static json_t *convert_record(struct reader *reader, const struct xml_element *element,
                              const struct record_type *type) {
    if (holds_only_text(element))
        return json_string(element->text);
    json_t *object = json_object();
    bool ok = object != NULL;
    for (const struct xml_element *child = element->first_child; ok && child; child = child->next)
        ok = add_member(reader, object, child, type);
    /* XML leaves null out, so what is absent must not get a fixture's default. */
    for (size_t i = 0; ok && i < type->count; i++) {
        const struct field *field = &type->fields[i];
        if (field_can_be_null(field) && !(field->flags & EXTRAS) &&
            !json_object_get(object, field->name))
            ok = json_object_set_new(object, field->name, json_null()) == 0;
    }
    if (ok)
        return object;
    json_decref(object);
    return NULL;
}

json_t *xml_to_json(struct reader *reader, struct span text, const struct record_type *type,
                    bool is_list) {
    char root_name[XML_ROOT_NAME_SIZE];
    xml_root_name(root_name, type, is_list);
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
