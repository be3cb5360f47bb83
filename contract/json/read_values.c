#include "contract/json/read_values.h"

#include "contract/states.h"
#include "contract/text/dates.h"
#include "util/text/unicode.h"

#include <math.h>

bool read_wrong_type(struct reader *reader, const json_t *value, const char *expected) {
    static const char *const kinds[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "an array", [JSON_STRING] = "text",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number",  [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null"};
    if (json_is_string(value))
        return FAIL(reader->diag, "expected %s, got the text \"%.60s\"", expected,
                    json_string_value(value));
    return FAIL(reader->diag, "expected %s, got %s", expected,
                kinds[value ? json_typeof(value) : JSON_NULL]);
}

struct keys {
    const struct field *fields;
    const char *const *extra;
    size_t field_count, count;
};

static const char *key_at(const struct keys *keys, size_t index) {
    return index < keys->field_count ? keys->fields[index].name
                                     : keys->extra[index - keys->field_count];
}

/* Starts at `hint`, since keys mostly come in wire order. keys->count if there is none. */
static size_t index_of(const struct keys *keys, const char *key, size_t hint) {
    for (size_t i = hint; i < keys->count; i++)
        if (ascii_same_word(key, key_at(keys, i)))
            return i;
    for (size_t i = 0; i < hint; i++)
        if (ascii_same_word(key, key_at(keys, i)))
            return i;
    return keys->count;
}

static void refuse_unknown(struct reader *reader, const struct keys *keys, const char *key,
                           const json_t *value) {
    if (ascii_same_word(key, "$schema") || ascii_same_word(key, "Description"))
        return;
    if (ascii_same_word(key, "Error")) {
        if (!json_is_null(value))
            FAIL_AT(reader->diag, key,
                    "must be null: a failed call is not a status; script one with Http or Drop");
        return;
    }
    size_t nearest = 0, least = SIZE_MAX;
    for (size_t i = 0; i < keys->count; i++) {
        size_t distance = ascii_edit_distance(key, key_at(keys, i));
        if (strlen(key) > 3 && (span_ends_with(span_of(key_at(keys, i)), key) ||
                                span_starts_with(span_of(key_at(keys, i)), key)))
            distance = distance < 2 ? distance : 2;
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    FAIL_AT(reader->diag, key, "unknown key; did you mean \"%s\"?", key_at(keys, nearest));
}

bool read_members(struct reader *reader, const json_t *object, const struct record_type *type,
                  const char *const *extra, size_t extra_count, json_t **values) {
    struct keys keys = {type ? type->fields : NULL, extra, type ? type->count : 0, 0};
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
    return (*out = span_copy(reader->arena, text)) || FAIL_NO_MEMORY(reader->diag);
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
    return json_is_boolean(value) || read_wrong_type(reader, value, "true or false");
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

bool read_seconds(struct reader *reader, const json_t *value, double *out) {
    if (!json_is_number(value))
        return read_wrong_type(reader, value, "a number of seconds");
    *out = json_number_value(value) + 0.0; /* -0 becomes 0 */
    return *out >= 0 || reader->mode == READ_MESSAGE || FAIL(reader->diag, "must not be negative");
}

bool read_date(struct reader *reader, const json_t *value, wds_date *out) {
    bool strict = reader->mode == READ_STRICT;
    if (json_is_string(value) && (strict ? date_parse_wire : date_parse)(out, text_of(value)))
        return true;
    return read_wrong_type(reader, value,
                           strict
                               ? "a real date in the form 2025-05-13T18:21:40Z"
                               : "a real date with the year first, such as 2025-05-13T18:21:40Z");
}

bool read_state(struct reader *reader, const json_t *value, wds_state *out) {
    if (reader->mode == READ_STRICT)
        return (json_is_string(value) && state_parse(out, text_of(value)) &&
                strcmp(wds_state_name(*out), json_string_value(value)) == 0) ||
               read_wrong_type(reader, value, "exactly " STATE_NAMES);
    if (json_is_string(value))
        return state_parse(out, span_trim(text_of(value))) ||
               FAIL(reader->diag, "unknown state \"%.60s\"; expected " STATE_NAMES,
                    json_string_value(value));
    if (!json_is_number(value))
        return read_wrong_type(reader, value, STATE_NAMES);
    int32_t number;
    return read_int(reader, value, INT32_MIN, INT32_MAX, &number) &&
           (state_from_number(out, number) ||
            FAIL(reader->diag, "unknown state %d; expected " STATE_NAMES, number));
}
