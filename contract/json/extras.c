#include "contract/json/extras.h"

#include "util/json/emit.h"
#include "util/json/parse.h"

#include <math.h>

enum { MAX_EXTRA_LEVELS = 32 };
/* Up to this, a double holds every whole number. */
#define LARGEST_EXACT_WHOLE 0x1p53

const struct field *extras_field_of(const struct record_type *type) {
    for (const struct field *field = type->fields; field < type->fields + type->count; field++)
        if (field->flags & EXTRAS)
            return field;
    return NULL;
}

static bool is_own_key(const char *key, struct strings own_keys) {
    for (size_t i = 0; i < own_keys.count; i++)
        if (ascii_same_word(key, own_keys.items[i]))
            return true;
    return ascii_same_word(key, "Error");
}

/* Whether the key is nearly the name of a field that the object lacks. */
static bool looks_misspelled(const char *key, const json_t *object,
                             const struct record_type *type) {
    size_t most_typos = strlen(key) > 6 ? 2 : 1;
    for (const struct field *field = type->fields; field < type->fields + type->count; field++)
        if (!(field->flags & (ALIAS | EXTRAS)) && is_absent(json_object_get(object, field->name)) &&
            ascii_edit_distance(key, field->name) <= most_typos)
            return true;
    return false;
}

/* `value` is a record of `type`, or a list of them. */
static bool gather_within(json_t *value, const struct record_type *type, enum read_mode mode) {
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!extras_gather(json_array_get(value, i), type, mode, (struct strings){0}))
            return false;
    return extras_gather(value, type, mode, (struct strings){0});
}

bool extras_gather(json_t *tree, const struct record_type *type, enum read_mode mode,
                   struct strings own_keys) {
    if (!json_is_object(tree) || !extras_field_of(type))
        return true;
    json_t *extras = json_object();
    bool ok = extras != NULL;
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(tree, next, key, value) {
        const struct field *field = field_named(type, key);
        bool stays = field || is_own_key(key, own_keys) ||
                     (mode == READ_FIXTURE && looks_misspelled(key, tree, type));
        if (ok && field && field->type) {
            ok = gather_within(value, field->type, mode);
        } else if (ok && !stays) {
            ok = json_object_set(extras, key, value) == 0;
            json_object_del(tree, key);
        }
    }
    if (ok && json_object_size(extras))
        ok = json_object_set(tree, extras_field_of(type)->name, extras) == 0;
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
            FAIL_AT(reader->diag, key, "is a field of the contract; put it beside Extra");
        else if (ascii_same_word(key, "Error"))
            FAIL_AT(reader->diag, key, "marks a failed call; script one with Http or Drop");
    }
    check_value(reader, object, MAX_EXTRA_LEVELS);
    return reader->diag->count == errors_before;
}

/* As emit_tree, for a reply's tree, in which every number was parsed as a real. */
static void emit_with_whole_numbers(struct emitter *json, const json_t *value) {
    double real = json_real_value(value);
    const char *key;
    json_t *member;
    if (json_is_real(value) && real == floor(real) && fabs(real) <= LARGEST_EXACT_WHOLE) {
        emit_int(json, (int64_t)real);
    } else if (json_is_object(value)) {
        emit_open(json, '{');
        json_object_foreach ((json_t *)value, key, member) {
            emit_with_whole_numbers(emit_any_key(json, key), member);
        }
        emit_close(json, '}');
    } else if (json_is_array(value)) {
        emit_open(json, '[');
        for (size_t i = 0; i < json_array_size(value); i++)
            emit_with_whole_numbers(json, json_array_get(value, i));
        emit_close(json, ']');
    } else {
        emit_tree(json, value);
    }
}

bool extras_read(const char **out, struct reader *reader, const json_t *value,
                 const struct record_type *type) {
    struct buffer text = {0};
    struct emitter json = {.out = &text};
    struct diagnostics of_reply = {0};
    if (reader->mode == READ_STRICT)
        return true;
    if (reader->mode == READ_FIXTURE) {
        if (!check_extras(reader, value, type))
            return false;
        emit_tree(&json, value);
    } else if (check_extras(&(struct reader){reader->arena, &of_reply, READ_MESSAGE}, value,
                            type)) {
        emit_with_whole_numbers(&json, value);
    } else if (of_reply.cause != CAUSE_MEMORY) {
        return true;
    }
    *out = arena_take(reader->arena, &text);
    if (!*out || of_reply.count)
        return FAIL_NO_MEMORY(reader->diag);
    return true;
}

json_t *extras_parse(const char *text, struct buffer *out) {
    json_t *tree = parse_json(span_of(text), 0, &(struct diagnostics){0});
    if (!tree)
        out->failed = true;
    return tree;
}
