/* Fields follow each other in the order of their table. A number is LEB128. A text, record or list
 * starts with 0 for null, else with its length plus one; a text ends with its NUL. */
#include "db/packed.h"

#include "contract/text/dates.h"

#include <math.h>

static void pack_number(struct buffer *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        buffer_put(out, (char)(number | 0x80));
    buffer_put(out, (char)number);
}

static void pack_field(struct buffer *out, const struct field *field, const void *member) {
    uint64_t bits;
    if (field->kind == FIELD_BOOL) {
        pack_number(out, *(const bool *)member);
    } else if (field->kind == FIELD_INT) {
        pack_number(out, *(const uint32_t *)member);
    } else if (field->kind == FIELD_REAL || field->kind == FIELD_DATE) {
        memcpy(&bits, member, sizeof bits);
        pack_number(out, bits);
    } else if (field_is_null(field, member)) {
        pack_number(out, 0);
    } else if (field->kind == FIELD_TEXT) {
        size_t size = strlen(pointer_at(member)) + 1;
        pack_number(out, size);
        buffer_append(out, pointer_at(member), size);
    } else if (field->kind == FIELD_RECORD) {
        pack_number(out, 1);
        for (size_t i = 0; i < field->type->count; i++)
            pack_field(out, &field->type->fields[i],
                       field_in(pointer_at(member), &field->type->fields[i]));
    } else {
        struct list list = list_at(member);
        struct field item = item_field(field);
        pack_number(out, list.count + 1);
        for (size_t i = 0; i < list.count; i++)
            pack_field(out, &item, &list.items[i]);
    }
}

void pack_attempts(struct buffer *out, const wds_status *status) {
    field_set fields = STATUS_HISTORY;
    for (size_t i = 0; i < fields_of_status.count; i++)
        if (fields >> i & 1)
            pack_field(out, &fields_of_status.fields[i],
                       field_in(status, &fields_of_status.fields[i]));
}

static bool unpack_number(uint64_t *out, struct span *rest) {
    *out = 0;
    for (unsigned shift = 0; shift < 64 && rest->length; shift += 7) {
        unsigned char byte = (unsigned char)rest->start[0];
        *rest = span_from(*rest, 1);
        *out |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool unpack_field(void *member, const struct field *field, struct span *rest,
                         struct arena *arena);

/* A text, record or list that is not null. */
static bool unpack_contents(void *member, const struct field *field, size_t size, struct span *rest,
                            struct arena *arena) {
    if (field->kind == FIELD_TEXT) {
        const char *text = *(const char **)member = rest->start;
        *rest = span_from(*rest, size);
        return text[size - 1] == '\0';
    }
    if (field->kind == FIELD_RECORD) {
        char *record = *(void **)member = arena_alloc(arena, field->type->size);
        bool ok = record != NULL;
        for (size_t i = 0; ok && i < field->type->count; i++)
            ok = unpack_field(record + field->type->fields[i].offset, &field->type->fields[i], rest,
                              arena);
        return ok;
    }
    struct list list = {arena_array(arena, size - 1, sizeof(void *)), size - 1};
    struct field item = item_field(field);
    bool ok = list.items != NULL;
    for (size_t i = 0; ok && i < list.count; i++)
        ok = unpack_field(&list.items[i], &item, rest, arena);
    memcpy(member, &list, sizeof list);
    return ok;
}

static bool unpack_field(void *member, const struct field *field, struct span *rest,
                         struct arena *arena) {
    uint64_t number;
    if (!unpack_number(&number, rest))
        return false;
    switch (field->kind) {
    case FIELD_BOOL:
        *(bool *)member = number != 0;
        return true;
    case FIELD_INT:
        *(uint32_t *)member = (uint32_t)number;
        return true;
    case FIELD_REAL:
        return isfinite(*(double *)memcpy(member, &number, sizeof number));
    case FIELD_DATE:
        memcpy(member, &number, sizeof number);
        return number <= DATE_MAX || (field_can_be_null(field) && field_is_null(field, member));
    default:
        if (number == 0)
            return field_can_be_null(field);
        /* Each byte of a text, and each item of a list, takes a byte at least. */
        return number <= rest->length + (field->kind == FIELD_LIST) &&
               unpack_contents(member, field, number, rest, arena);
    }
}

bool unpack_attempts(wds_status *status, struct span packed, struct arena *arena) {
    field_set fields = STATUS_HISTORY;
    wds_status read = {.url = status->url, .state = status->state};
    for (size_t i = 0; i < fields_of_status.count; i++)
        if ((fields >> i & 1) && !unpack_field((char *)&read + fields_of_status.fields[i].offset,
                                               &fields_of_status.fields[i], &packed, arena))
            return false;
    if (packed.length == 0)
        *status = read;
    return packed.length == 0;
}
