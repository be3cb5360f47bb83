#include "server/rules/shown_request.h"

#include "contract/masking.h"

static bool has_header(struct span headers, const char *wanted) {
    const char *name, *value;
    while (outcome_next_header(&headers, &name, &value))
        if (ascii_same_word(name, wanted))
            return true;
    return false;
}

static void add_values(struct buffer *out, struct span headers, const char *wanted,
                       bool keeps_secrets) {
    const char *name, *value;
    const char *separator = "";
    while (outcome_next_header(&headers, &name, &value)) {
        if (!ascii_same_word(name, wanted))
            continue;
        buffer_add(out, separator);
        separator = ascii_same_word(name, "Cookie") ? "; " : ", ";
        if (keeps_secrets)
            buffer_add(out, value);
        else
            masking_add_value(out, span_of(name), span_of(value));
    }
}

static struct span join_headers(struct span headers, bool keeps_secrets, struct arena *arena) {
    struct buffer joined = {0};
    struct span rest = headers;
    const char *name, *value;
    while (outcome_next_header(&rest, &name, &value)) {
        if (has_header((struct span){headers.start, (size_t)(name - headers.start)}, name))
            continue;
        buffer_append(&joined, name, strlen(name) + 1);
        add_values(&joined, headers, name, keeps_secrets);
        buffer_put(&joined, '\0');
    }
    size_t size = joined.size;
    return (struct span){arena_take(arena, &joined), size};
}

bool shown_request_make(struct logged_request *request, bool keeps_secrets, struct arena *arena) {
    request->headers = join_headers(request->headers, keeps_secrets, arena);
    if (!keeps_secrets) {
        request->query = masking_copy(arena, request->query, masking_add_urls);
        request->body = masking_copy(arena, request->body, masking_add_body);
    }
    return !arena->failed;
}
