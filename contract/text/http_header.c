#include "contract/text/http_header.h"

#include "contract/errors.h"
#include "util/text/span.h"

static wds_string_list split_values(struct arena *arena, struct span text) {
    size_t most = span_count_byte(text, ',') + 1;
    wds_string_list values = {.items = arena_array(arena, most, sizeof(char *))};
    struct span piece;
    while (values.items && span_split(&text, ',', &piece))
        if (piece.length) /* before trimming, as the vendor does: " " is a value, "" is none */
            values.items[values.count++] = span_copy(arena, span_trim(piece));
    return values;
}

bool http_header_read(wds_http_header *out, struct arena *arena, const char *text,
                      struct diagnostics *diag) {
    struct span rest = span_of(text);
    struct span name = {0};
    struct span values = {0};
    struct span key, value;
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
            return FAIL(diag,
                        "unknown key \"%.*s\" in header text; write \"Name: name; Values: a, b;\"",
                        SPAN_ARGS(span_first(key, 60)));
    }
    if (name.length == 0 || !values.start)
        return FAIL(diag, "header text has no %s; write \"Name: name; Values: a, b;\"",
                    name.length ? "Values" : "Name");
    out->name = span_copy(arena, name);
    out->values = split_values(arena, values);
    if (arena->failed)
        return FAIL_NO_MEMORY(diag);
    return true;
}

wds_error_kind wds_http_header_parse(wds_http_header **out, const char *text, wds_error *error) {
    struct diagnostics diag = {0};
    *out = arena_owner_new(sizeof **out);
    if (!*out)
        return error_no_memory(error);
    if (http_header_read(*out, arena_of_owner(*out), text, &diag))
        return error_clear(error);
    arena_owner_free(*out);
    *out = NULL;
    return error_from_diagnostics(error, WDS_ERROR_ARGUMENT, &diag);
}

void wds_http_header_free(wds_http_header *header) { arena_owner_free(header); }
