#include "contract/json/extras.h"

#include "util/json/emit.h"
#include "util/json/parse.h"

enum { MAX_EXTRA_LEVELS = 32 };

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

bool extras_read(const char **out, struct reader *reader, const json_t *value,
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

json_t *extras_parse(const char *text, struct buffer *out) {
    json_t *tree = parse_json(span_of(text), 0, &(struct diagnostics){0});
    if (!tree)
        out->failed = true;
    return tree;
}
