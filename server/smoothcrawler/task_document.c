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
    const char *default_json; /* NULL if the key is required */
    checker *check;           /* NULL: any value is kept as given */
};

enum { MOST_KEYS = 8 };

static json_t *keep(const json_t *value) { return json_incref((json_t *)value); }

static json_t *read_key(struct reader *reader, const struct key *key, const json_t *value) {
    if (!value && !key->default_json) {
        FAIL(reader->diag, "is required, but missing");
        return NULL;
    }
    json_t *given = value ? keep(value) : parse_json(span_of(key->default_json), 0, reader->diag);
    if (!given || !key->check)
        return given;
    json_t *kept = key->check(reader, given);
    json_decref(given);
    return kept;
}

/* Returns `made` if no error was reported while it was built; else releases it. If it is NULL
 * though no error was reported, memory ran out. */
static json_t *finish(struct reader *reader, json_t *made, size_t errors_before) {
    if (!made && reader->diag->count == errors_before)
        FAIL_NO_MEMORY(reader->diag);
    if (reader->diag->count == errors_before)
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
    size_t name_count = alias ? count + 1 : count;
    if (!read_members(reader, object, NULL, names, name_count, values))
        return NULL;
    if (alias && values[count] && values[1])
        FAIL_AT(reader->diag, alias, "%s and %s cannot be used together", alias, names[1]);
    else if (alias && values[count])
        values[1] = values[count];

    json_t *made = json_object();
    for (size_t i = 0; i < count; i++) {
        diagnostics_enter(reader->diag, keys[i].name);
        json_tree_add(&made, keys[i].name, read_key(reader, &keys[i], values[i]));
        diagnostics_leave(reader->diag);
    }
    return finish(reader, made, errors_before);
}

static json_t *read_objects(struct reader *reader, const json_t *array, const struct key *keys,
                            size_t count) {
    size_t errors_before = reader->diag->count;
    if (!json_is_array(array)) {
        read_wrong_type(reader, array, "an array of objects");
        return NULL;
    }
    json_t *made = json_array();
    for (size_t i = 0; i < json_array_size(array); i++) {
        diagnostics_enter_index(reader->diag, i);
        json_tree_add(&made, NULL,
                      read_object(reader, json_array_get(array, i), keys, count, NULL));
        diagnostics_leave(reader->diag);
    }
    return finish(reader, made, errors_before);
}

bool task_document_item_number(int64_t *out, const json_t *value) {
    *out = json_integer_value(value);
    if (!json_is_string(value))
        return json_is_integer(value);
    struct span text = {json_string_value(value), json_string_length(value)};
    return number_parse_whole(out, span_trim(text));
}

static json_t *check_number(struct reader *reader, const json_t *value) {
    int64_t number;
    if (task_document_item_number(&number, value))
        return keep(value);
    if (json_is_real(value))
        FAIL(reader->diag, "must be a whole number, written without a point");
    else
        read_wrong_type(reader, value, "a whole number");
    return NULL;
}

static json_t *check_number_as_text(struct reader *reader, const json_t *value) {
    if (json_is_integer(value))
        return json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return check_number(reader, value);
}

static json_t *check_count(struct reader *reader, const json_t *value) {
    int32_t count;
    /* In a stored document, a Runner may have counted past the limit. */
    if (reader->mode == READ_MESSAGE && json_integer_value(value) > INT32_MAX &&
        json_integer_value(value) <= UINT32_MAX)
        return json_integer(json_integer_value(value));
    return read_int(reader, value, 0, INT32_MAX, &count) ? json_integer(count) : NULL;
}

static json_t *check_url(struct reader *reader, const json_t *value) {
    const char *url;
    bool ok = read_text(reader, value, &url) && (*url || FAIL(reader->diag, "must not be empty"));
    return ok ? keep(value) : NULL;
}

static json_t *check_object(struct reader *reader, const json_t *value) {
    return json_is_object(value) || read_wrong_type(reader, value, "an object") ? keep(value)
                                                                                : NULL;
}

/* The library's manual shows "running", which a Backup would ignore, so it becomes "processing". */
static json_t *check_status(struct reader *reader, const json_t *value) {
    if (!json_is_string(value)) {
        read_wrong_type(reader, value, "text");
        return NULL;
    }
    if (strcmp(json_string_value(value), "running") == 0)
        return json_string("processing");
    return keep(value);
}

/* Adds the item's task_id to `seen`. Fails if it is there already. */
static bool claim_task_id(struct map *seen, const json_t *item, struct diagnostics *diag) {
    int64_t number;
    char text[24];
    task_document_item_number(&number, json_object_get(item, "task_id"));
    snprintf(text, sizeof text, "%" PRId64, number);
    if (map_find(seen, text))
        return FAIL_AT(diag, "task_id", "%s is used twice", text);
    if (!map_add_new(seen, text, sizeof(struct map_link)))
        return FAIL_NO_MEMORY(diag);
    return true;
}

static bool task_ids_are_unique(const json_t *items, struct diagnostics *diag) {
    struct map seen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(items); i++) {
        diagnostics_enter_index(diag, i);
        ok = claim_task_id(&seen, json_array_get(items, i), diag);
        diagnostics_leave(diag);
    }
    map_free(&seen, free);
    return ok;
}

static json_t *check_content(struct reader *reader, const json_t *value) {
    static const struct key keys[] = {
        {"task_id", .check = check_number},    {"url", .check = check_url},
        {"method", .default_json = "\"GET\""}, {"parameters", .default_json = "null"},
        {"header", .default_json = "null"},    {"body", .default_json = "null"},
    };
    json_t *items = read_objects(reader, value, keys, COUNT_OF(keys));
    if (task_ids_are_unique(items, reader->diag))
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
    static const struct key keys[] = {
        {"task_id", .default_json = "null"},     {"state", .default_json = "null"},
        {"status_code", .default_json = "null"}, {"response", .default_json = "null"},
        {"error_msg", .default_json = "null"},
    };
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

json_t *task_document_fresh(struct reader *reader) {
    json_t *no_keys = parse_json(span_of("{}"), 0, reader->diag);
    json_t *task = no_keys ? task_document_read(reader, no_keys) : NULL;
    json_decref(no_keys);
    return task;
}

/* The library has no defaults, and knows each key in one spelling. */
static bool has_keys_of(const json_t *given, json_t *complete, struct diagnostics *diag) {
    const char *key;
    json_t *value;
    json_object_foreach (complete, key, value) {
        if (!json_object_get(given, key))
            return FAIL_AT(diag, key,
                           "is missing or misspelled, so a real Runner would raise an exception");
    }
    return true;
}

/* The library looks for these words in it. */
static bool has_known_method(const json_t *item, struct diagnostics *diag) {
    static const char *const methods[] = {"get", "post", "put", "delete", "head", "option"};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (span_contains(span_of(json_string_value(json_object_get(item, "method"))), methods[i]))
            return true;
    return FAIL_AT(
        diag, "method",
        "must be GET, POST, PUT, DELETE, HEAD or OPTIONS, or a real Runner makes no request");
}

bool task_document_check_as_real(const json_t *given, const json_t *task,
                                 struct diagnostics *diag) {
    if (!has_keys_of(given, (json_t *)task, diag))
        return false;
    diagnostics_enter(diag, RUNNING_RESULT);
    bool ok = has_keys_of(json_object_get(given, RUNNING_RESULT),
                          json_object_get(task, RUNNING_RESULT), diag);
    diagnostics_leave(diag);
    const json_t *items = json_object_get(task, RUNNING_CONTENT);
    diagnostics_enter(diag, RUNNING_CONTENT);
    for (size_t i = 0; ok && i < json_array_size(items); i++) {
        const json_t *item = json_array_get(json_object_get(given, RUNNING_CONTENT), i);
        diagnostics_enter_index(diag, i);
        ok = has_keys_of(item, json_array_get(items, i), diag) && has_known_method(item, diag);
        diagnostics_leave(diag);
    }
    diagnostics_leave(diag);
    return ok;
}

const char *task_document_status(const json_t *task) {
    return json_string_value(json_object_get(task, RUNNING_STATUS));
}

bool task_document_has_status(const json_t *task, const char *status) {
    return strcmp(task_document_status(task), status) == 0;
}
