#include "contract/json/read.h"

#include "contract/records.h"
#include "contract/text/dates.h"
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
        size_t distance = ascii_edit_distance(key, known.start);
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
    if (ascii_same_word(key, "$schema") || ascii_same_word(key, "Description"))
        return;
    if (ascii_same_word(key, "Error")) {
        if (!json_is_null(value))
            FAIL_AT(reader->diag, key,
                    "must be null: a failed call is not a status; script one with Http or Drop");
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
