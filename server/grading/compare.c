#include "server/grading/grading.h"

#include "contract/json/read.h"
#include "contract/json/write.h"

static void compare_record(const struct record_type *type, const void *record, field_set fields,
                           const json_t *got, struct diagnostics *diag);

/* Whether `key` is `name`, if case and the key's underscores are ignored. */
static bool is_spelling_of(const char *key, const char *name) {
    for (; *key; key++) {
        if (*key == '_')
            continue;
        if (ascii_lower(*key) != ascii_lower(*name))
            return false;
        name++;
    }
    return *name == '\0';
}

static const json_t *member_for(const json_t *object, const char *name) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        if (is_spelling_of(key, name))
            return value;
    }
    return NULL;
}

static void report_difference(const struct field *field, const void *member, const json_t *got,
                              struct diagnostics *diag) {
    struct buffer expected = {0}, actual = {0};
    write_json_field(&(struct emitter){.out = &expected}, field, member);
    if (got)
        emit_tree(&(struct emitter){.out = &actual, .has_only_reals = true}, got);
    FAIL(diag, "expected %.300s, got %.300s", buffer_text(&expected),
         got ? buffer_text(&actual) : "no such key");
    buffer_free(&expected);
    buffer_free(&actual);
}

static bool is_same_scalar(enum field_kind kind, const void *member, const json_t *got) {
    struct reader quiet = {.diag = &(struct diagnostics){0}, .mode = READ_MESSAGE};
    wds_date date;
    wds_state state;
    switch (kind) {
    case FIELD_TEXT:
        return json_is_string(got) && json_string_length(got) == strlen(pointer_at(member)) &&
               strcmp(json_string_value(got), pointer_at(member)) == 0;
    case FIELD_BOOL:
        return json_is_boolean(got) && json_is_true(got) == *(const bool *)member;
    case FIELD_INT:
        return json_is_number(got) && json_number_value(got) == *(const int32_t *)member;
    case FIELD_REAL:
        return json_is_number(got) && json_number_value(got) == *(const double *)member;
    case FIELD_DATE:
        return read_date(&quiet, got, &date) && date == *(const wds_date *)member;
    case FIELD_STATE:
        return read_state(&quiet, got, &state) && state == *(const wds_state *)member;
    default:
        return false;
    }
}

static void compare_field(const struct field *field, const void *member, const json_t *got,
                          struct diagnostics *diag) {
    if (field_is_null(field, member)) {
        if (!is_absent(got))
            report_difference(field, member, got, diag);
    } else if (field->kind == FIELD_RECORD && json_is_object(got)) {
        compare_record(field->type, pointer_at(member), ALL_FIELDS, got, diag);
    } else if (field->kind == FIELD_LIST && json_is_array(got)) {
        struct list list = list_at(member);
        struct field item = item_field(field);
        if (list.count != json_array_size(got))
            FAIL(diag, "expected %zu items, got %zu", list.count, json_array_size(got));
        for (size_t i = 0; i < list.count && i < json_array_size(got); i++) {
            diagnostics_enter_index(diag, i);
            compare_field(&item, &list.items[i], json_array_get(got, i), diag);
            diagnostics_leave(diag);
        }
    } else if (!is_same_scalar(field->kind, member, got)) {
        report_difference(field, member, got, diag);
    }
}

static void compare_record(const struct record_type *type, const void *record, field_set fields,
                           const json_t *got, struct diagnostics *diag) {
    bool alias_was_given = false;
    for (size_t i = 0; i < type->count; i++) {
        const struct field *field = &type->fields[i];
        const json_t *value = member_for(got, field->name);
        /* An alias may be left out; if it is given, the field after it may be instead. */
        bool may_be_absent = (field->flags & ALIAS) || alias_was_given;
        alias_was_given = (field->flags & ALIAS) && !is_absent(value);
        diagnostics_enter(diag, field->name);
        bool is_wanted = field_set_has(fields, i) && !(field->flags & EXTRAS);
        if (is_wanted && !(may_be_absent && is_absent(value)))
            compare_field(field, field_in(record, field), value, diag);
        diagnostics_leave(diag);
    }
}

void compare_status(const wds_status *expected, const json_t *got, bool with_url,
                    struct diagnostics *diag) {
    if (!json_is_object(got)) {
        struct reader reader = {.diag = diag, .mode = READ_MESSAGE};
        read_wrong_type(&reader, got, "the status as an object");
        return;
    }
    field_set fields = with_url ? ALL_FIELDS : ~STATUS_FIELD(url);
    compare_record(&fields_of_status, expected, fields, got, diag);
}
