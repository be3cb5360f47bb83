#include "contract/json/write.h"

#include "util/json/parse.h"

void write_json_date(struct emitter *json, wds_date date) {
    char text[WDS_DATE_TEXT_SIZE];
    emit_text(json, date == WDS_NO_DATE ? NULL : wds_date_format(text, date));
}

void write_json_field(struct emitter *json, const struct field *field, const void *member) {
    switch (field->kind) {
    case FIELD_TEXT:
        emit_text(json, pointer_at(member));
        break;
    case FIELD_BOOL:
        emit_bool(json, *(const bool *)member);
        break;
    case FIELD_INT:
        emit_int(json, *(const int32_t *)member);
        break;
    case FIELD_REAL:
        emit_real(json, *(const double *)member);
        break;
    case FIELD_DATE:
        write_json_date(json, *(const wds_date *)member);
        break;
    case FIELD_STATE:
        emit_text(json, wds_state_name(*(const wds_state *)member));
        break;
    case FIELD_RECORD:
        write_json_record(json, field->type, pointer_at(member), ALL_FIELDS);
        break;
    case FIELD_LIST:
        write_json_list(json, field->type, member);
        break;
    }
}

static void write_extras(struct emitter *json, const char *key, const char *text) {
    json_t *extras = text ? parse_own_json(text, json->out) : NULL;
    if (json->merges)
        emit_members(json, extras);
    else if (extras)
        emit_tree(emit_key(json, key), extras);
    json_decref(extras);
}

void write_json_fields(struct emitter *json, const struct record_type *type, const void *record,
                       field_set fields) {
    for (size_t i = 0; i < type->count; i++) {
        const struct field *field = &type->fields[i];
        if (!field_set_has(fields, i))
            continue;
        if (field->flags & EXTRAS)
            write_extras(json, field->name, pointer_at(field_in(record, field)));
        else
            write_json_field(emit_key(json, field->name), field, field_in(record, field));
    }
}

void write_json_record(struct emitter *json, const struct record_type *type, const void *record,
                       field_set fields) {
    if (!record) {
        emit_null(json);
        return;
    }
    if (type == &fields_of_header || type == &fields_of_cookie)
        emit_open_one_line(json, '{');
    else
        emit_open(json, '{');
    write_json_fields(json, type, record, fields);
    emit_close(json, '}');
}

void write_json_list(struct emitter *json, const struct record_type *type, const void *list) {
    struct list items = list_at(list);
    if (!items.items) {
        emit_null(json);
        return;
    }
    emit_open(json, '[');
    struct field item = item_field(&(struct field){.type = type});
    for (size_t i = 0; i < items.count; i++)
        write_json_field(json, &item, &items.items[i]);
    emit_close(json, ']');
}
