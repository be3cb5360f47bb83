#include "contract/json/read.h"

#include "contract/records.h"
#include "contract/text/dates.h"
#include "contract/text/forms.h"
#include "util/json/emit.h"
#include "util/json/parse.h"
#include "util/text/unicode.h"

#include <math.h>

const char *read_name_of_type(json_type type) {
    static const char *const kinds[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "an array", [JSON_STRING] = "text",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number",  [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null"};
    return kinds[type];
}

const char *read_type_name(const json_t *value) {
    return read_name_of_type(value ? json_typeof(value) : JSON_NULL);
}

bool read_wrong_type(struct reader *reader, const json_t *value, const char *expected) {
    if (json_is_string(value))
        return FAIL(reader->diag, "expected %s, got the text \"%.60s\"", expected,
                    json_string_value(value));
    return FAIL(reader->diag, "expected %s, got %s", expected, read_type_name(value));
}

/* The keys that an object may have: the names of a record's fields, then some extra ones. */
struct keys {
    const struct field *fields;
    const char *const *extra;
    size_t field_count, count;
};

static const char *key_at(const struct keys *keys, size_t index) {
    return keys->extra && index >= keys->field_count ? keys->extra[index - keys->field_count]
                                                     : keys->fields[index].name;
}

/* Starts at `hint`, since keys mostly come in wire order. keys->count if there is none. */
static size_t index_of(const struct keys *keys, const char *key, size_t hint) {
    for (size_t i = hint; i < keys->count; i++)
        if (text_same_word(key, key_at(keys, i)))
            return i;
    for (size_t i = 0; i < hint; i++)
        if (text_same_word(key, key_at(keys, i)))
            return i;
    return keys->count;
}

/* How many letters of a key may be wrong, for it still to count as a misspelling. */
static size_t most_typos_in(const char *key) {
    size_t length = strlen(key);
    if (length <= 4)
        return 1;
    return length <= 9 ? 2 : 3;
}

/* The known key that a misspelled one most likely means; NULL if none is close. */
static const char *nearest_key(const struct keys *keys, const char *key) {
    const char *nearest = NULL;
    size_t most_typos = most_typos_in(key);
    size_t least_distance = most_typos + 1;
    for (size_t i = 0; i < keys->count; i++) {
        struct span known = span_of(key_at(keys, i));
        size_t distance = text_edit_distance(key, known.start);
        /* The start or the end of a known key is close to it, however much is missing. */
        bool is_part =
            strlen(key) > 3 && (span_starts_with(known, key) || span_ends_with(known, key));
        if (is_part && distance > most_typos)
            distance = most_typos;
        if (distance < least_distance) {
            least_distance = distance;
            nearest = known.start;
        }
    }
    return nearest;
}

static void refuse_unknown(struct reader *reader, const struct keys *keys, const char *key,
                           const json_t *value) {
    if (text_same_word(key, "$schema") || text_same_word(key, "Description"))
        return;
    if (text_same_word(key, "Error")) {
        if (!json_is_null(value))
            FAIL_AT(reader->diag, key,
                    "must be null: a failed call is not a status; to make a call fail, use Http or "
                    "Drop");
        return;
    }
    const char *nearest = nearest_key(keys, key);
    if (span_contains(span_of(key), "comment") || key[0] == '/' || key[0] == '#')
        FAIL_AT(reader->diag, key, "unknown key; a comment goes in Description");
    else if (nearest)
        FAIL_AT(reader->diag, key, "unknown key; did you mean \"%s\"?", nearest);
    else if (index_of(keys, "Extra", 0) < keys->count)
        FAIL_AT(reader->diag, key, "unknown key; a field that the contract lacks goes in Extra");
    else
        FAIL_AT(reader->diag, key, "unknown key");
}

bool read_members(struct reader *reader, const json_t *object, const struct record_type *type,
                  const char *const *extra, size_t extra_count, json_t **values) {
    struct keys keys = {.fields = type ? type->fields : NULL,
                        .field_count = type ? type->count : 0,
                        .extra = extra};
    keys.count = keys.field_count + extra_count;
    memset(values, 0, keys.count * sizeof(void *));
    if (!json_is_object(object))
        return read_wrong_type(reader, object, "an object");
    const char *key;
    json_t *value;
    size_t hint = 0;
    json_object_foreach ((json_t *)object, key, value) {
        size_t index = index_of(&keys, key, hint);
        if (index == keys.count) {
            if (reader->mode == READ_FIXTURE)
                refuse_unknown(reader, &keys, key, value);
            continue;
        }
        if (values[index])
            FAIL_AT(reader->diag, key, "%s is given twice", key_at(&keys, index));
        else if (reader->mode == READ_STRICT && strcmp(key + 1, key_at(&keys, index) + 1) != 0)
            FAIL_AT(reader->diag, key, "must be spelled %s, in Pascal or camel case",
                    key_at(&keys, index));
        values[index] = value;
        hint = index + 1;
    }
    return true;
}

static struct span text_of(const json_t *value) {
    return (struct span){json_string_value(value), json_string_length(value)};
}

bool read_raw_text(struct reader *reader, const json_t *value, const char **out) {
    if (!json_is_string(value))
        return read_wrong_type(reader, value, "text");
    struct span text = text_of(value);
    if (strlen(text.start) != text.length)
        return FAIL(reader->diag, "the text holds U+0000, which is not supported");
    *out = span_copy(reader->arena, text);
    if (!*out)
        return FAIL_NO_MEMORY(reader->diag);
    return true;
}

bool read_text(struct reader *reader, const json_t *value, const char **out) {
    int32_t offender;
    struct span text = text_of(value);
    if (text.start && reader->mode != READ_MESSAGE &&
        !unicode_text_fits_xml(text.start, text.length, &offender))
        return FAIL(reader->diag, "the text holds U+%04X, which XML cannot carry",
                    (unsigned)offender);
    return read_raw_text(reader, value, out);
}

bool read_bool(struct reader *reader, const json_t *value, bool *out) {
    *out = json_is_true(value);
    if (!json_is_boolean(value))
        return read_wrong_type(reader, value, "true or false");
    return true;
}

bool read_int(struct reader *reader, const json_t *value, int32_t least, int32_t most,
              int32_t *out) {
    if (!json_is_number(value))
        return read_wrong_type(reader, value, "a whole number");
    double number = json_number_value(value);
    if (number != floor(number))
        return FAIL(reader->diag, "expected a whole number, got a fraction");
    if (number < 0 && least == 0)
        return FAIL(reader->diag, "must not be negative");
    if (number < least || number > most)
        return FAIL(reader->diag, "must be from %d to %d", least, most);
    *out = (int32_t)number;
    return true;
}

void read_optional_text(struct reader *reader, const char *key, const json_t *value,
                        const char **out) {
    diagnostics_enter(reader->diag, key);
    if (!is_absent(value))
        read_raw_text(reader, value, out);
    diagnostics_leave(reader->diag);
}

void read_optional_int(struct reader *reader, const char *key, const json_t *value, int32_t least,
                       int32_t most, int32_t *out) {
    diagnostics_enter(reader->diag, key);
    if (!is_absent(value))
        read_int(reader, value, least, most, out);
    diagnostics_leave(reader->diag);
}

bool read_seconds(struct reader *reader, const json_t *value, double *out) {
    if (!json_is_number(value))
        return read_wrong_type(reader, value, "a number of seconds");
    *out = json_number_value(value) + 0.0; /* -0 becomes 0 */
    if (*out < 0 && reader->mode != READ_MESSAGE)
        return FAIL(reader->diag, "must not be negative");
    return true;
}

bool read_date(struct reader *reader, const json_t *value, wds_date *out) {
    if (reader->mode == READ_STRICT) {
        if (!json_is_string(value) || !date_parse_wire(out, text_of(value)))
            return read_wrong_type(reader, value, "a real date in the form 2025-05-13T18:21:40Z");
        return true;
    }
    if (!json_is_string(value) || !date_parse(out, text_of(value)))
        return read_wrong_type(reader, value,
                               "a real date with the year first, such as 2025-05-13T18:21:40Z");
    return true;
}

bool read_state(struct reader *reader, const json_t *value, wds_state *out) {
    if (reader->mode == READ_STRICT) {
        if (!record_parse_state(out, text_of(value)) ||
            !span_is_exactly(text_of(value), wds_state_name(*out)))
            return read_wrong_type(reader, value, "exactly " STATE_NAMES);
        return true;
    }
    if (json_is_string(value)) {
        if (!record_parse_state(out, span_trim(text_of(value))))
            return FAIL(reader->diag, "unknown state \"%.60s\"; expected " STATE_NAMES,
                        json_string_value(value));
        return true;
    }
    if (!json_is_number(value))
        return read_wrong_type(reader, value, STATE_NAMES);
    int32_t number;
    if (!read_int(reader, value, INT32_MIN, INT32_MAX, &number))
        return false;
    if (!record_state_of_number(out, number))
        return FAIL(reader->diag, "unknown state %d; expected " STATE_NAMES, number);
    return true;
}

/* Extras: the fields of a status or an attempt that the contract lacks. A fixture has them under
 * Extra, and a reply among the other fields. */

enum { MAX_EXTRA_LEVELS = 32 };

/* Whether the key is nearly the name of a field that the object lacks. */
static bool looks_misspelled(const char *key, const json_t *object,
                             const struct record_type *type) {
    size_t most_typos = strlen(key) > 6 ? 2 : 1;
    for (const struct field *field = type->fields; field < type->fields + type->count; field++)
        if (!(field->flags & (ALIAS | EXTRAS)) && is_absent(json_object_get(object, field->name)) &&
            text_edit_distance(key, field->name) <= most_typos)
            return true;
    return false;
}

/* `value` is a record of `type`, or a list of them. */
static bool gather_within(json_t *value, const struct record_type *type, enum read_mode mode) {
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!read_gather_extras(json_array_get(value, i), type, mode, (struct strings){0}))
            return false;
    return read_gather_extras(value, type, mode, (struct strings){0});
}

bool read_gather_extras(json_t *tree, const struct record_type *type, enum read_mode mode,
                        struct strings own_keys) {
    if (!json_is_object(tree) || !field_of_extras(type))
        return true;
    json_t *extras = json_object();
    bool ok = extras != NULL;
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(tree, next, key, value) {
        const struct field *field = field_named(type, key);
        bool stays = field || text_same_word(key, "Error") ||
                     span_index(span_of(key), own_keys.items, own_keys.count) >= 0 ||
                     (mode == READ_FIXTURE && looks_misspelled(key, tree, type));
        if (ok && field && field->type) {
            ok = gather_within(value, field->type, mode);
        } else if (ok && !stays) {
            ok = json_object_set(extras, key, value) == 0;
            json_object_del(tree, key);
        }
    }
    if (ok && json_object_size(extras))
        ok = json_object_set(tree, field_of_extras(type)->name, extras) == 0;
    json_decref(extras);
    return ok;
}

static void check_value(struct reader *reader, const json_t *value, int levels_left) {
    const char *text;
    if (json_is_string(value))
        read_text(reader, value, &text);
    if (levels_left == 0) {
        FAIL(reader->diag, "Extra is over the limit of %d levels", MAX_EXTRA_LEVELS);
        return;
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        diagnostics_enter_index(reader->diag, i);
        check_value(reader, json_array_get(value, i), levels_left - 1);
        diagnostics_leave(reader->diag);
    }
    json_t *member;
    json_object_foreach ((json_t *)value, text, member) {
        diagnostics_enter(reader->diag, text);
        check_value(reader, member, levels_left - 1);
        diagnostics_leave(reader->diag);
    }
}

static bool check_extras(struct reader *reader, const json_t *object,
                         const struct record_type *type) {
    size_t errors_before = reader->diag->count;
    if (!json_is_object(object))
        return read_wrong_type(reader, object, "an object");
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        if (field_named(type, key))
            FAIL_AT(reader->diag, key, "is a field of the contract; move it out of Extra");
        else if (text_same_word(key, "Error"))
            FAIL_AT(reader->diag, key,
                    "marks a failed call; to make a call fail, use Http or Drop");
    }
    check_value(reader, object, MAX_EXTRA_LEVELS);
    return reader->diag->count == errors_before;
}

/* Reads the Extra of a record of `type` as a text. If it cannot be served in both formats, that is
 * an error in a fixture, and a reply's is left out. A strict reader passes it over. */
static bool read_extras(const char **out, struct reader *reader, const json_t *value,
                        const struct record_type *type) {
    bool is_reply = reader->mode != READ_FIXTURE;
    struct diagnostics ignored = {0};
    struct reader checker = {reader->arena, is_reply ? &ignored : reader->diag, reader->mode};
    if (reader->mode == READ_STRICT)
        return true;
    bool can_be_served = check_extras(&checker, value, type);
    if (can_be_served) {
        struct buffer text = {0};
        emit_tree(&(struct emitter){.out = &text, .has_only_reals = is_reply}, value);
        *out = arena_take(reader->arena, &text);
    }
    if (reader->arena->failed)
        return FAIL_NO_MEMORY(reader->diag);
    return can_be_served || is_reply;
}

/* Records and lists */

static bool takes_short_headers(const struct reader *reader, const struct record_type *type) {
    return reader->mode == READ_FIXTURE && type == &fields_of_header;
}

/* A record of `type` or, if that is NULL, a string. */
static const void *read_item(struct reader *reader, const json_t *value,
                             const struct record_type *type) {
    const char *text = NULL;
    if (!type) {
        read_text(reader, value, &text);
        return text;
    }
    void *record = arena_alloc(reader->arena, type->size);
    if (!record)
        FAIL_NO_MEMORY(reader->diag);
    else if (!takes_short_headers(reader, type) || !json_is_string(value))
        read_record(reader, value, type, record);
    else if (read_text(reader, value, &text))
        text_read_header(record, reader->arena, text, reader->diag);
    return record;
}

/* One member of {"Location": "/new", "Vary": ["Accept", "Cookie"], "Retry-After": 1}. */
static const void *read_header_member(struct reader *reader, const char *name,
                                      const json_t *value) {
    int32_t offender;
    wds_http_header *header = arena_alloc(reader->arena, sizeof *header);
    const char **only_value = arena_alloc(reader->arena, sizeof *only_value);
    if (!header || !only_value) {
        FAIL_NO_MEMORY(reader->diag);
        return NULL;
    }
    if (!*name || !unicode_text_fits_xml(name, strlen(name), &offender))
        FAIL(reader->diag, "a header's name must be text that XML can carry, and not empty");
    header->name = arena_text(reader->arena, name);
    header->values = (wds_string_list){.items = only_value, .count = 1};
    if (json_is_array(value))
        read_list(reader, value, NULL, &header->values);
    else if (json_is_integer(value))
        *only_value =
            arena_format(reader->arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else
        read_text(reader, value, only_value);
    if (reader->arena->failed)
        FAIL_NO_MEMORY(reader->diag);
    return header;
}

static void read_header_object(struct reader *reader, const json_t *object, struct list *list) {
    if (parse_find_member(object, "Name") && parse_find_member(object, "Values")) {
        FAIL(reader->diag, "a header with Name and Values belongs in an array: put [ ] around it");
        return;
    }
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)object, name, value) {
        diagnostics_enter(reader->diag, name);
        list->items[list->count++] = read_header_member(reader, name, value);
        diagnostics_leave(reader->diag);
    }
}

bool read_list(struct reader *reader, const json_t *array, const struct record_type *type,
               void *list) {
    size_t errors_before = reader->diag->count;
    bool is_object = takes_short_headers(reader, type) && json_is_object(array);
    if (!is_object && !json_is_array(array))
        return read_wrong_type(reader, array, "an array");
    size_t count = is_object ? json_object_size(array) : json_array_size(array);
    struct list read = {.items = arena_array(reader->arena, count, sizeof(void *))};
    if (!read.items)
        return FAIL_NO_MEMORY(reader->diag);
    if (is_object)
        read_header_object(reader, array, &read);
    for (; !is_object && read.count < count; read.count++) {
        diagnostics_enter_index(reader->diag, read.count);
        read.items[read.count] = read_item(reader, json_array_get(array, read.count), type);
        diagnostics_leave(reader->diag);
    }
    if (reader->diag->count > errors_before)
        return false;
    memcpy(list, &read, sizeof read);
    return true;
}

static bool read_text_field(struct reader *reader, const json_t *value, const struct field *field,
                            const char **out) {
    if (!read_text(reader, value, out))
        return false;
    if (!**out && (field->flags & REQUIRED) && reader->mode != READ_MESSAGE)
        return FAIL(reader->diag, "must not be empty");
    return true;
}

static bool read_field(struct reader *reader, const json_t *value, const struct field *field,
                       void *member) {
    bool any_sign = !(field->flags & NOT_NEGATIVE) || reader->mode == READ_MESSAGE;
    const void *item;
    switch (field->kind) {
    case FIELD_TEXT:
        return read_text_field(reader, value, field, member);
    case FIELD_BOOL:
        return read_bool(reader, value, member);
    case FIELD_INT:
        return read_int(reader, value, any_sign ? INT32_MIN : 0, INT32_MAX, member);
    case FIELD_REAL:
        return read_seconds(reader, value, member);
    case FIELD_DATE:
        return read_date(reader, value, member);
    case FIELD_STATE:
        return read_state(reader, value, member);
    case FIELD_RECORD:
        item = read_item(reader, value, field->type);
        memcpy(member, &item, sizeof item);
        return item != NULL;
    case FIELD_LIST:
        return read_list(reader, value, field->type, member);
    }
    return false;
}

field_set read_fields(struct reader *reader, json_t *const *values, const struct record_type *type,
                      field_set required, void *record) {
    field_set given = 0;
    const char *alias_state = NULL; /* the state that TaskState, the alias of State, gave */
    for (size_t i = 0; i < type->count; i++) {
        const struct field *field = &type->fields[i];
        void *member = (char *)record + field->offset;
        /* An alias stands just before its field, and can be given in its place. */
        bool has_alias = i > 0 && (field[-1].flags & ALIAS) && !is_absent(values[i - 1]) &&
                         reader->mode != READ_STRICT;
        if (field->flags & NULLABLE)
            *(wds_date *)member = WDS_NO_DATE;
        diagnostics_enter(reader->diag, field->name);
        if (is_absent(values[i])) {
            if (field->flags & REQUIRED) {
                if (field_set_has(required, i) && !has_alias)
                    FAIL(reader->diag, "is required, but %s", values[i] ? "null" : "missing");
            } else if (values[i] && field_can_be_null(field)) {
                given |= (field_set)1 << i;
            } else if (values[i] && reader->mode != READ_MESSAGE && !(field->flags & ALIAS)) {
                /* Null is not allowed here. Reading it reports the type that is expected. */
                read_field(reader, values[i], field, member);
            }
        } else if (field->flags & EXTRAS) {
            if (read_extras(member, reader, values[i], type))
                given |= (field_set)1 << i;
        } else if (read_field(reader, values[i], field, member)) {
            given |= (field_set)1 << i;
            const char *state =
                field->kind == FIELD_STATE ? wds_state_name(*(wds_state *)member) : NULL;
            if (state && alias_state && state != alias_state)
                FAIL(reader->diag, "is %s, but %s is %s; they must be the same", state,
                     field[-1].name, alias_state);
            alias_state = state;
        }
        diagnostics_leave(reader->diag);
    }
    return given;
}

bool read_record(struct reader *reader, const json_t *object, const struct record_type *type,
                 void *record) {
    size_t errors_before = reader->diag->count;
    json_t *values[MAX_FIELDS];
    if (!read_members(reader, object, type, NULL, 0, values))
        return false;
    field_set given = read_fields(reader, values, type, ALL_FIELDS, record);
    if (reader->mode == READ_FIXTURE && type == &fields_of_attempt)
        record_fill_attempt_defaults(record, given);
    return reader->diag->count == errors_before;
}
