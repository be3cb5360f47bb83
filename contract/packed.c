/* Fields follow each other in the order of their table. A number is LEB128. A text, record or list
 * starts with 0 for null, else with its length plus one; a text ends with its NUL. */
#include "contract/packed.h"

#include "contract/text/dates.h"

#include <math.h>

static void write_field(struct buffer *out, const struct field *field, const void *member);

static void write_number(struct buffer *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        buffer_put(out, (char)(number | 0x80));
    buffer_put(out, (char)number);
}

static void write_fields(struct buffer *out, const struct record_type *type, field_set fields,
                         const void *record) {
    for (size_t i = 0; i < type->count; i++)
        if (field_set_has(fields, i))
            write_field(out, &type->fields[i], field_in(record, &type->fields[i]));
}

static void write_field(struct buffer *out, const struct field *field, const void *member) {
    if (field->kind == FIELD_BOOL) {
        write_number(out, *(const bool *)member);
    } else if (field->kind == FIELD_INT) {
        write_number(out, *(const uint32_t *)member);
    } else if (field->kind == FIELD_REAL || field->kind == FIELD_DATE) {
        uint64_t bits;
        memcpy(&bits, member, sizeof bits);
        write_number(out, bits);
    } else if (field_is_null(field, member) && field_can_be_null(field)) {
        write_number(out, 0);
    } else if (field->kind == FIELD_TEXT) {
        size_t size = strlen(pointer_at(member)) + 1;
        write_number(out, size);
        buffer_append(out, pointer_at(member), size);
    } else if (field->kind == FIELD_RECORD) {
        write_number(out, 1);
        write_fields(out, field->type, ALL_FIELDS, pointer_at(member));
    } else {
        struct list list = list_at(member);
        struct field item = item_field(field);
        write_number(out, list.count + 1);
        for (size_t i = 0; i < list.count; i++)
            write_field(out, &item, &list.items[i]);
    }
}

void packed_write_status(struct buffer *out, const wds_status *status) {
    write_fields(out, &fields_of_status, STATUS_DETAILS, status);
}

struct input {
    struct span rest;
    struct arena *arena;
};

static bool read_field(struct input *in, const struct field *field, void *member);

static bool read_number(struct input *in, uint64_t *out) {
    *out = 0;
    for (unsigned shift = 0; shift < 64 && in->rest.length; shift += 7) {
        unsigned char byte = (unsigned char)in->rest.start[0];
        in->rest = span_from(in->rest, 1);
        *out |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool read_fields(struct input *in, const struct record_type *type, field_set fields,
                        void *record) {
    for (size_t i = 0; i < type->count; i++) {
        const struct field *field = &type->fields[i];
        if (field_set_has(fields, i) && !read_field(in, field, (char *)record + field->offset))
            return false;
    }
    return true;
}

static bool read_text(struct input *in, size_t size, const char **out) {
    if (size > in->rest.length || in->rest.start[size - 1] != '\0')
        return false;
    *out = in->rest.start;
    in->rest = span_from(in->rest, size);
    return true;
}

static bool read_list(struct input *in, const struct field *field, size_t count, void *member) {
    if (count > in->rest.length) /* each item takes a byte at least */
        return false;
    struct list list = {arena_array(in->arena, count, sizeof(void *)), count};
    if (!list.items)
        return false;
    memcpy(member, &list, sizeof list);
    struct field item = item_field(field);
    for (size_t i = 0; i < count; i++)
        if (!read_field(in, &item, &list.items[i]))
            return false;
    return true;
}

static bool read_field(struct input *in, const struct field *field, void *member) {
    uint64_t number;
    if (!read_number(in, &number))
        return false;
    switch (field->kind) {
    case FIELD_BOOL:
        *(bool *)member = number != 0;
        return true;
    case FIELD_INT:
        *(uint32_t *)member = (uint32_t)number;
        return true;
    case FIELD_REAL:
        memcpy(member, &number, sizeof number);
        return isfinite(*(double *)member);
    case FIELD_DATE:
        memcpy(member, &number, sizeof number);
        return number <= DATE_MAX || (field_can_be_null(field) && field_is_null(field, member));
    default:
        break;
    }
    if (number == 0)
        return field_can_be_null(field);
    if (field->kind == FIELD_TEXT)
        return read_text(in, number, member);
    if (field->kind == FIELD_LIST)
        return read_list(in, field, number - 1, member);
    void *record = arena_alloc(in->arena, field->type->size);
    memcpy(member, &record, sizeof record);
    return record && read_fields(in, field->type, ALL_FIELDS, record);
}

bool packed_read_status(wds_status *status, struct span packed, struct arena *arena) {
    struct input in = {packed, arena};
    return read_fields(&in, &fields_of_status, STATUS_DETAILS, status) && in.rest.length == 0;
}
