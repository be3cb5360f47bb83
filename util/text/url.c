#include "util/text/url.h"

#include <arpa/inet.h>
#include <stdio.h>

static struct span take_until(const char **text, const char *stops) {
    struct span part = {*text, strcspn(*text, stops)};
    *text += part.length;
    return part;
}

struct url url_split_authority(struct span rest) {
    struct url url = {.authority = rest};
    const char *at = memrchr(rest.start, '@', rest.length);
    if (at) {
        url.userinfo = (struct span){rest.start, (size_t)(at - rest.start)};
        rest = span_from(rest, url.userinfo.length + 1);
    }
    const char *bracket = span_starts_with(rest, "[") ? memchr(rest.start, ']', rest.length) : NULL;
    size_t skip = bracket ? (size_t)(bracket - rest.start) : 0;
    const char *colon = memchr(rest.start + skip, ':', rest.length - skip);
    url.host = (struct span){rest.start, colon ? (size_t)(colon - rest.start) : rest.length};
    if (colon)
        url.port = span_from(rest, url.host.length + 1);
    return url;
}

struct url url_split(const char *text) {
    struct url url = {0};
    size_t length = 0;
    while (ascii_is_letter(text[length]) ||
           (length && text[length] && strchr("0123456789+-.", text[length])))
        length++;
    if (length && text[length] == ':') {
        url.scheme = (struct span){text, length};
        text += length + 1;
    }
    if (text[0] == '/' && text[1] == '/') {
        text += 2;
        struct span scheme = url.scheme;
        url = url_split_authority(take_until(&text, "/?#"));
        url.scheme = scheme;
    }
    url.path = take_until(&text, "?#");
    if (*text == '?') {
        text++;
        url.query = take_until(&text, "#");
    }
    if (*text == '#')
        url.fragment = span_of(text + 1);
    return url;
}

struct span url_port(const struct url *url) {
    return url->port.length ? url->port : span_of(span_is(url->scheme, "https") ? "443" : "80");
}

/* RFC 3986, 5.2.4. */
static void add_without_dot_segments(struct buffer *out, struct span path) {
    size_t root = out->size;
    while (path.length) {
        if (span_starts_with(path, "../")) {
            path = span_from(path, 3);
        } else if (span_starts_with(path, "./") || span_starts_with(path, "/./")) {
            path = span_from(path, 2);
        } else if (span_is(path, "/.")) {
            path.length = 1;
        } else if (span_starts_with(path, "/../") || span_is(path, "/..")) {
            path = path.length == 3 ? (struct span){path.start, 1} : span_from(path, 3);
            const char *slash =
                out->size > root ? memrchr(out->data + root, '/', out->size - root) : NULL;
            out->size = slash ? (size_t)(slash - out->data) : root;
        } else if (span_is(path, ".") || span_is(path, "..")) {
            path.length = 0;
        } else {
            const char *slash = memchr(path.start + 1, '/', path.length - 1);
            size_t length = slash ? (size_t)(slash - path.start) : path.length;
            buffer_append(out, path.start, length);
            path = span_from(path, length);
        }
    }
}

static void add_part(struct buffer *out, const char *before, struct span part, const char *after) {
    if (!part.start)
        return;
    buffer_add(out, before);
    buffer_append(out, part.start, part.length);
    buffer_add(out, after);
}

const char *url_resolve(struct arena *arena, const char *base, const char *reference) {
    struct url from = url_split(base);
    struct url to = url_split(reference);
    bool same_host = !to.scheme.start && !to.authority.start;
    struct buffer out = {0};
    struct buffer merged = {0};
    add_part(&out, "", to.scheme.start ? to.scheme : from.scheme, ":");
    add_part(&out, "//", same_host ? from.authority : to.authority, "");
    if (same_host && to.path.length == 0) {
        add_part(&out, "", from.path, "");
        if (!to.query.start)
            to.query = from.query;
    } else {
        if (same_host && to.path.start[0] != '/') {
            const char *slash = memrchr(from.path.start, '/', from.path.length);
            if (slash)
                buffer_append(&merged, from.path.start, (size_t)(slash - from.path.start) + 1);
            else if (from.authority.start)
                buffer_put(&merged, '/');
        }
        add_part(&merged, "", to.path, "");
        add_without_dot_segments(&out, span_of(buffer_text(&merged)));
    }
    add_part(&out, "?", to.query, "");
    add_part(&out, "#", to.fragment, "");
    if (merged.failed)
        out.failed = true;
    buffer_free(&merged);
    return arena_take(arena, &out);
}

void url_encode(struct buffer *out, struct span text) {
    for (size_t i = 0; i < text.length; i++) {
        char c = text.start[i];
        if (ascii_is_letter(c) || ascii_is_digit(c) || (c && strchr("-._~", c)))
            buffer_put(out, c);
        else
            buffer_format(out, "%%%02X", (unsigned char)c);
    }
}

void url_escape_unsafe(struct buffer *out, struct span text, const char *unsafe) {
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.start[i];
        if (byte <= ' ' || byte >= 0x7F || strchr(unsafe, byte))
            url_encode(out, (struct span){text.start + i, 1});
        else
            buffer_put(out, text.start[i]);
    }
}

char url_next_byte(struct span *text, bool *was_escaped) {
    const char *at = text->start;
    *was_escaped = at[0] == '%' && text->length > 2 && ascii_hex_value(at[1]) >= 0 &&
                   ascii_hex_value(at[2]) >= 0;
    *text = span_from(*text, *was_escaped ? 3 : 1);
    return (char)(*was_escaped ? ascii_hex_value(at[1]) * 16 + ascii_hex_value(at[2]) : at[0]);
}

bool url_decode(char *out, struct span text) {
    for (bool was_escaped; text.length; out++) {
        *out = url_next_byte(&text, &was_escaped);
        if (*out == '\0')
            return false;
    }
    *out = '\0';
    return true;
}

/* Host names */

struct span url_host_name(struct span authority) {
    struct span name = authority;
    if (name.length == 0)
        return span_of("");
    const char *colon = memrchr(name.start, ':', name.length);
    if (colon && !span_ends_with(name, "]"))
        name.length = (size_t)(colon - name.start);
    if (span_ends_with(name, "."))
        name.length--;
    return name;
}

static bool is_ipv4_address(struct span name) {
    char text[INET_ADDRSTRLEN];
    struct in_addr address;
    if (name.length >= sizeof text)
        return false;
    snprintf(text, sizeof text, "%.*s", SPAN_ARGS(name));
    return inet_pton(AF_INET, text, &address) == 1;
}

bool url_host_is_loopback(struct span name) {
    if (is_ipv4_address(name))
        return span_starts_with(name, "127.");
    return span_is(name, "localhost") || span_ends_with(name, ".localhost") ||
           span_is(name, "[::1]");
}

bool url_host_is_private(struct span name) {
    static const char *const suffixes[] = {".localhost", ".test", ".internal", ".local"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (span_ends_with(name, suffixes[i]))
            return true;
    return !span_contains(name, ".") || span_starts_with(name, "[") || is_ipv4_address(name);
}

bool url_host_is_allowed(struct span name, struct strings allowed) {
    for (size_t i = 0; i < allowed.count; i++) {
        const char *item = allowed.items[i];
        if (span_equals(name, url_host_name(span_of(item))))
            return true;
        if (item[0] == '.' && (span_ends_with(name, item) || span_is(name, item + 1)))
            return true;
    }
    return false;
}

bool url_host_check_allowed(const char *item, struct diagnostics *diag) {
    if (item && url_host_name(span_of(item)).length && !strpbrk(item, "/*, "))
        return true;
    return FAIL(diag,
                "an allowed host is one name, such as mock.example.com, or .example.com for a "
                "whole domain; not \"%.100s\"",
                item ? item : "");
}

bool url_host_is_subdomain(struct span name, const char *domain) {
    size_t length = strlen(domain);
    return name.length > length && span_ends_with(name, domain) &&
           name.start[name.length - length - 1] == '.';
}

/* A third of the longer name may differ, as may www. and the like. */
size_t url_host_distance(const char *a, const char *b) {
    size_t longer = strlen(a) > strlen(b) ? strlen(a) : strlen(b);
    size_t distance = strcmp(a, b) == 0 ? 0 : text_edit_distance(a, b);
    bool is_near = distance <= longer / 3 || url_host_is_subdomain(span_of(a), b) ||
                   url_host_is_subdomain(span_of(b), a);
    return is_near ? distance : HOSTS_UNRELATED;
}
