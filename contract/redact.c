#include "contract/redact.h"

#include "util/buffer.h"
#include "util/text/span.h"

/* "name=value" becomes "name=redacted", and a value with no name becomes "redacted". */
static void add_pair(struct buffer *out, struct span pair) {
    struct span name;
    if (span_trim(pair).length == 0)
        return;
    span_split(&pair, '=', &name);
    if (pair.start)
        buffer_format(out, "%.*s=", SPAN_ARGS(name));
    buffer_add(out, REDACTED);
}

/* Some tools join Set-Cookie lines with commas, so another cookie may follow an attribute. */
static void add_attribute(struct buffer *out, struct span attribute) {
    const char *comma = memchr(attribute.start, ',', attribute.length);
    size_t kept = comma ? (size_t)(comma - attribute.start) : attribute.length;
    bool hides_cookie = memchr(attribute.start + kept, '=', attribute.length - kept);
    buffer_append(out, attribute.start, hides_cookie ? kept : attribute.length);
    if (hides_cookie)
        add_pair(out, span_from(attribute, kept));
}

static const char *without_cookie_values(const char *text, bool has_attributes,
                                         struct arena *arena) {
    struct buffer out = {0};
    struct span rest = span_of(text);
    struct span piece;
    for (bool is_first = true; span_split(&rest, ';', &piece); is_first = false) {
        if (!is_first)
            buffer_put(&out, ';');
        if (has_attributes && !is_first)
            add_attribute(&out, piece);
        else
            add_pair(&out, piece);
    }
    const char *redacted = arena_take(arena, &out);
    return redacted ? redacted : REDACTED;
}

const char *redact_header_value(const char *name, const char *value, struct arena *arena) {
    struct span trimmed = span_trim(span_of(name));
    if (span_ends_with(trimmed, "Authorization"))
        return REDACTED;
    if (span_is(trimmed, "Cookie") || span_starts_with(trimmed, "Set-Cookie"))
        return without_cookie_values(value, !span_is(trimmed, "Cookie"), arena);
    return value;
}

static void redact_headers(wds_header_list headers, struct arena *arena) {
    for (size_t i = 0; i < headers.count; i++) {
        wds_string_list values = headers.items[i]->values;
        for (size_t v = 0; v < values.count; v++)
            values.items[v] = redact_header_value(headers.items[i]->name, values.items[v], arena);
    }
}

static const char *without_joined_cookie(const char *attribute, struct arena *arena) {
    struct buffer out = {0};
    if (!attribute || !strchr(attribute, ','))
        return attribute;
    add_attribute(&out, span_of(attribute));
    return arena_take(arena, &out);
}

static void redact_cookies(wds_cookie_list cookies, struct arena *arena) {
    for (size_t i = 0; i < cookies.count; i++) {
        wds_cookie *cookie = (wds_cookie *)cookies.items[i];
        cookie->value = cookie->value ? REDACTED : NULL;
        cookie->domain = without_joined_cookie(cookie->domain, arena);
        cookie->path = without_joined_cookie(cookie->path, arena);
    }
}

void redact_attempt(const wds_download_info *attempt, struct arena *arena) {
    redact_headers(attempt->request_headers, arena);
    redact_headers(attempt->response_headers, arena);
    redact_cookies(attempt->request_cookies, arena);
    redact_cookies(attempt->response_cookies, arena);
}
