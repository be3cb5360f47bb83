#include "server/rules/shown_request.h"

static bool has_header(struct span headers, const char *wanted) {
    const char *name, *value;
    while (outcome_next_header(&headers, &name, &value))
        if (ascii_same_word(name, wanted))
            return true;
    return false;
}

static void add_values(struct buffer *out, struct span headers, const char *wanted) {
    const char *name, *value;
    const char *separator = "";
    while (outcome_next_header(&headers, &name, &value)) {
        if (!ascii_same_word(name, wanted))
            continue;
        buffer_add(out, separator);
        separator = ascii_same_word(name, "Cookie") ? "; " : ", ";
        buffer_add(out, value);
    }
}

struct span shown_request_headers(struct span headers, struct arena *arena) {
    struct buffer joined = {0};
    struct span rest = headers;
    const char *name, *value;
    while (outcome_next_header(&rest, &name, &value)) {
        if (has_header((struct span){headers.start, (size_t)(name - headers.start)}, name))
            continue;
        buffer_append(&joined, name, strlen(name) + 1);
        add_values(&joined, headers, name);
        buffer_put(&joined, '\0');
    }
    size_t size = joined.size;
    return (struct span){arena_take(arena, &joined), size};
}
