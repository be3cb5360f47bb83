#include "server/web/address.h"

#include "util/text/numbers.h"
#include "util/text/unicode.h"

/* Once its escapes are undone, the host must still split from the rest in the same places. */
static bool is_web_url(const struct url *url) {
    for (struct span rest = url->host; rest.length;) {
        bool was_escaped;
        char byte = url_next_byte(&rest, &was_escaped);
        if ((unsigned char)byte <= ' ' || strchr("<>^|\"%", byte))
            return false;
        if (was_escaped && strchr("#/:?@[\\]", byte))
            return false;
    }
    return (span_is(url->scheme, "http") || span_is(url->scheme, "https")) && url->host.length;
}

static void add_host(struct buffer *out, struct span host) {
    for (bool was_escaped; host.length;)
        buffer_put(out, ascii_lower(url_next_byte(&host, &was_escaped)));
}

static const char *write_normal_form(struct arena *arena, const char *text) {
    struct url url = url_split(text);
    int port;
    if (!is_web_url(&url) || !number_parse_port(&port, url_port(&url)))
        return NULL;
    struct buffer out = {0};
    span_add_lower(&out, url.scheme);
    buffer_add(&out, "://");
    if (url.userinfo.length)
        buffer_format(&out, "%.*s@", SPAN_ARGS(url.userinfo));
    add_host(&out, url.host);
    if (port != (span_is(url.scheme, "https") ? 443 : 80))
        buffer_format(&out, ":%d", port);
    url_escape_unsafe(&out, url.path.length ? url.path : span_of("/"), "\"<>`{}");
    if (url.query.start) {
        buffer_put(&out, '?');
        url_escape_unsafe(&out, url.query, "\"<>");
    }
    const char *normal = arena_take(arena, &out);
    int32_t offender; /* only the host can still hold one */
    return normal && unicode_text_fits_xml(normal, strlen(normal), &offender) ? normal : NULL;
}

/* A browser drops tabs and line breaks, and reads a backslash before the query as a slash. */
static const char *clean_link(struct arena *arena, const char *link) {
    char *clean = span_copy(arena, span_trim(span_of(link)));
    if (!clean)
        return NULL;
    char *end = clean;
    bool is_in_query = false;
    for (const char *at = clean; *at; at++) {
        if (*at == '?')
            is_in_query = true;
        if (*at == '\\' && !is_in_query)
            *end++ = '/';
        else if (*at == ' ' || !ascii_is_space(*at))
            *end++ = *at;
    }
    *end = '\0';
    return clean;
}

const char *address_of_link(struct arena *arena, const char *base, const char *link) {
    const char *from = clean_link(arena, base);
    const char *to = clean_link(arena, link);
    const char *target = from && to ? url_resolve(arena, from, to) : NULL;
    return target ? write_normal_form(arena, target) : NULL;
}

const char *address_normalise(struct arena *arena, const char *url) {
    return address_of_link(arena, "", url);
}

const char *address_host(struct arena *arena, const char *url) {
    const char *clean = clean_link(arena, url);
    struct span host = url_split(clean ? clean : "").host;
    struct buffer out = {0};
    add_host(&out, host);
    return host.length ? arena_take(arena, &out) : NULL;
}

const char *address_page_key(struct arena *arena, const char *url) {
    const char *normal = address_normalise(arena, url);
    if (!normal)
        return NULL;
    struct url parts = url_split(normal);
    struct buffer out = {0};
    struct span host_and_port = address_host_and_port(&parts);
    buffer_format(&out, "%.*s://%.*s", SPAN_ARGS(parts.scheme), SPAN_ARGS(host_and_port));
    for (struct span rest = span_of(parts.path.start); rest.length;) {
        bool was_escaped;
        char byte = url_next_byte(&rest, &was_escaped);
        if (was_escaped)
            url_encode(&out, (struct span){&byte, 1});
        else
            url_escape_unsafe(&out, (struct span){&byte, 1}, "%'[]|^");
    }
    /* An escaped dot may have made a dot segment. */
    const char *key = arena_take(arena, &out);
    return key ? url_resolve(arena, "", key) : NULL;
}

/* Again and again, since a file's name may keep an escape, whose % a link then escapes in turn. */
static void undo_final_escapes(struct buffer *text) {
    enum { ESCAPE_LENGTH = 3 };
    while (text->size >= ESCAPE_LENGTH) {
        char *end = text->data + text->size - ESCAPE_LENGTH;
        bool was_escaped;
        char byte = url_next_byte(&(struct span){end, ESCAPE_LENGTH}, &was_escaped);
        if (!was_escaped)
            return;
        *end = byte;
        text->size -= ESCAPE_LENGTH - 1;
    }
}

/* wget merges doubled slashes, and cuts a file's name, with its query, to this many bytes. */
static void shorten_as_wget(struct buffer *file) {
    enum { LONGEST_NAME = 236 };
    size_t size = 0;
    size_t name_length = 0;
    bool is_in_query = false;
    for (size_t i = 0; i < file->size; i++) {
        char byte = file->data[i];
        bool ends_folder = byte == '/' && !is_in_query;
        if (ends_folder ? size == 0 || name_length > 0 : name_length < LONGEST_NAME)
            file->data[size++] = byte;
        name_length = ends_folder ? 0 : name_length + 1;
        if (byte == '?')
            is_in_query = true;
    }
    file->size = size;
}

const char *address_mirror_key(struct arena *arena, struct span authority, struct span file) {
    struct buffer plain = {0};
    for (size_t i = 0; i < file.length; i++) {
        buffer_put(&plain, file.start[i]);
        undo_final_escapes(&plain);
    }
    shorten_as_wget(&plain);
    struct buffer out = {.failed = plain.failed};
    buffer_add(&out, "//");
    span_add_lower(&out, authority);
    url_escape_unsafe(&out, (struct span){plain.data, plain.size}, "%#\"<>");
    buffer_free(&plain);
    return arena_take(arena, &out);
}
