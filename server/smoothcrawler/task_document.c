#include "server/smoothcrawler/task_document.h"

#include "util/json/parse.h"
#include "util/map.h"
#include "util/text/numbers.h"

#include <inttypes.h>
#include <stdlib.h>

/* Gives a new reference to what is kept of the value; NULL after an error, or without memory. */
typedef json_t *checker(struct reader *reader, const json_t *value);

struct key {
    const char *name;
    const char *fresh; /* as JSON; NULL if the key is required */
    checker *check;    /* NULL: any value is kept as given */
};

enum { MOST_KEYS = 8 };

static json_t *kept_if(bool is_valid, const json_t *value) {
    return is_valid ? json_incref((json_t *)value) : NULL;
}

static json_t *read_key(struct reader *reader, const struct key *key, const json_t *value) {
    if (!value && !key->fresh)
        return kept_if(FAIL(reader->diag, "is required, but missing"), NULL);
    json_t *given = value ? kept_if(true, value) : parse_json(span_of(key->fresh), 0, reader->diag);
    if (!given || !key->check)
        return given;
    json_t *kept = key->check(reader, given);
    json_decref(given);
    return kept;
}

/* Reports a lack of memory, unless `errors_before` shows that there is an error already. */
static json_t *finished(struct reader *reader, json_t *made, bool ok, size_t errors_before) {
    if (reader->diag->count == errors_before && (ok || FAIL_NO_MEMORY(reader->diag)))
        return made;
    json_decref(made);
    return NULL;
}

/* `alias` is another name for the second key, or NULL. */
static json_t *read_object(struct reader *reader, const json_t *object, const struct key *keys,
                           size_t count, const char *alias) {
    size_t errors_before = reader->diag->count;
    const char *names[MOST_KEYS];
    json_t *values[MOST_KEYS];
    for (size_t i = 0; i < count; i++)
        names[i] = keys[i].name;
    names[count] = alias;
    if (!read_members(reader, object, NULL, names, count + (alias != NULL), values))
        return NULL;
    if (alias && values[count] && values[1])
        FAIL_AT(reader->diag, alias, "%s and %s exclude each other", alias, names[1]);
    else if (alias && values[count])
        values[1] = values[count];

    json_t *made = json_object();
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        diagnostics_enter(reader->diag, keys[i].name);
        ok &= json_object_set_new(made, keys[i].name, read_key(reader, &keys[i], values[i])) == 0;
        diagnostics_leave(reader->diag);
    }
    return finished(reader, made, ok, errors_before);
}

static json_t *read_objects(struct reader *reader, const json_t *array, const struct key *keys,
                            size_t count) {
    size_t errors_before = reader->diag->count;
    if (!json_is_array(array))
        return kept_if(read_wrong_type(reader, array, "an array of objects"), NULL);
    json_t *made = json_array();
    bool ok = made != NULL;
    for (size_t i = 0; i < json_array_size(array); i++) {
        diagnostics_enter_index(reader->diag, i);
        ok &= json_array_append_new(
                  made, read_object(reader, json_array_get(array, i), keys, count, NULL)) == 0;
        diagnostics_leave(reader->diag);
    }
    return finished(reader, made, ok, errors_before);
}

bool task_document_item_number(int64_t *out, const json_t *value) {
    *out = json_integer_value(value);
    return json_is_integer(value) ||
           (json_is_string(value) &&
            number_parse_whole(out, span_trim((struct span){json_string_value(value),
                                                            json_string_length(value)})));
}

static json_t *check_number(struct reader *reader, const json_t *value) {
    int64_t number;
    if (json_is_real(value))
        return kept_if(FAIL(reader->diag, "must be a whole number, written without a point"), NULL);
    return kept_if(task_document_item_number(&number, value) ||
                       read_wrong_type(reader, value, "a whole number"),
                   value);
}

static json_t *check_number_as_text(struct reader *reader, const json_t *value) {
    return json_is_integer(value) ? json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value))
                                  : check_number(reader, value);
}

static json_t *check_count(struct reader *reader, const json_t *value) {
    int32_t count;
    return read_int(reader, value, 0, INT32_MAX, &count) ? json_integer(count) : NULL;
}

static json_t *check_url(struct reader *reader, const json_t *value) {
    const char *url;
    return kept_if(
        read_text(reader, value, &url) && (*url || FAIL(reader->diag, "must not be empty")), value);
}

static json_t *check_object(struct reader *reader, const json_t *value) {
    return kept_if(json_is_object(value) || read_wrong_type(reader, value, "an object"), value);
}

/* The library's manual shows "running", which a Backup would ignore. */
static json_t *check_status(struct reader *reader, const json_t *value) {
    if (json_is_string(value) && strcmp(json_string_value(value), "running") == 0)
        return json_string("processing");
    return kept_if(json_is_string(value) || read_wrong_type(reader, value, "text"), value);
}

static bool numbers_differ(const json_t *items, struct diagnostics *diag) {
    struct map seen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(items); i++) {
        int64_t number;
        char text[24];
        task_document_item_number(&number, json_object_get(json_array_get(items, i), "task_id"));
        snprintf(text, sizeof text, "%" PRId64, number);
        diagnostics_enter_index(diag, i);
        if (map_find(&seen, text))
            ok = FAIL_AT(diag, "task_id", "%s is used twice", text);
        else if (!map_add_new(&seen, text, sizeof(struct map_link)))
            ok = FAIL_NO_MEMORY(diag);
        diagnostics_leave(diag);
    }
    map_free(&seen, free);
    return ok;
}

static json_t *check_content(struct reader *reader, const json_t *value) {
    static const struct key keys[] = {{"task_id", NULL, check_number}, {"url", NULL, check_url},
                                      {"method", "\"GET\"", NULL},     {"parameters", "null", NULL},
                                      {"header", "null", NULL},        {"body", "null", NULL}};
    json_t *items = read_objects(reader, value, keys, COUNT_OF(keys));
    if (numbers_differ(items, reader->diag))
        return items;
    json_decref(items);
    return NULL;
}

static json_t *check_result(struct reader *reader, const json_t *value) {
    static const struct key keys[] = {{SUCCESS_COUNT, "0", check_count},
                                      {FAIL_COUNT, "0", check_count}};
    return read_object(reader, value, keys, COUNT_OF(keys), NULL);
}

static json_t *check_details(struct reader *reader, const json_t *value) {
    static const struct key keys[] = {{"task_id", "null", NULL},
                                      {"state", "null", NULL},
                                      {"status_code", "null", NULL},
                                      {"response", "null", NULL},
                                      {"error_msg", "null", NULL}};
    return read_objects(reader, value, keys, COUNT_OF(keys));
}

static const struct key task_keys[] = {
    {RUNNING_CONTENT, "[]", check_content}, {"cookie", "{}", check_object},
    {"authorization", "{}", check_object},  {IN_PROGRESSING_ID, "-1", check_number_as_text},
    {RUNNING_RESULT, "{}", check_result},   {RUNNING_STATUS, "\"nothing\"", check_status},
    {RESULT_DETAIL, "[]", check_details},
};

bool task_document_has_key(const json_t *object) {
    for (size_t i = 0; i < COUNT_OF(task_keys); i++)
        if (parse_find_member(object, task_keys[i].name))
            return true;
    return false;
}

json_t *task_document_read(struct reader *reader, const json_t *object) {
    /* The library's manual shows "cookies", on which the library itself throws. */
    return read_object(reader, object, task_keys, COUNT_OF(task_keys), "cookies");
}
