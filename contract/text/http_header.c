#include "contract/text/http_header.h"

#include "contract/errors.h"
#include "util/text/span.h"

static wds_string_list split_values(struct arena *arena, struct span text) {
    size_t most = 1;
    for (size_t i = 0; i < text.length; i++)
        most += text.start[i] == ',';
    wds_string_list values = {arena_array(arena, most, sizeof(char *)), 0};
    struct span piece;
    while (values.items && span_split(&text, ',', &piece))
        if (piece.length) /* before trimming, as the vendor does: " " is a value, "" is none */
            values.items[values.count++] = span_copy(arena, span_trim(piece));
    return values;
}

bool http_header_read(wds_http_header *out, struct arena *arena, const char *text,
                      struct faults *faults) {
    struct span rest = span_of(text), value, key, name = {0}, values = {0};
    while (span_split(&rest, ';', &value)) {
        span_split(&value, ':', &key);
        if (!value.start)
            continue;
        key = span_trim(key);
        if (span_is(key, "Name"))
            name = span_trim(value);
        else if (span_is(key, "Values"))
            values = span_trim(value);
        else
            return FAULT(faults,
                         "unknown key \"%.*s\" in header text; write \"Name: name; Values: a, b;\"",
                         key.length > 60 ? 60 : (int)key.length, key.start);
    }
    if (name.length == 0 || !values.start)
        return FAULT(faults, "header text has no %s; write \"Name: name; Values: a, b;\"",
                     name.length ? "Values" : "Name");
    out->name = span_copy(arena, name);
    out->values = split_values(arena, values);
    return !arena->failed || FAULT_NO_MEMORY(faults);
}

wds_error_kind wds_http_header_parse(wds_http_header **out, const char *text, wds_error *error) {
    struct faults faults = {0};
    if (!(*out = owned_new(sizeof **out)))
        return error_no_memory(error);
    if (http_header_read(*out, owned_arena(*out), text, &faults))
        return error_clear(error);
    owned_free(*out);
    *out = NULL;
    return error_from_faults(error, WDS_ERROR_ARGUMENT, &faults);
}

void wds_http_header_free(wds_http_header *header) { owned_free(header); }
