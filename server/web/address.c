#include "server/web/address.h"

#include "util/text/numbers.h"
#include "util/text/unicode.h"

#include <arpa/inet.h>
#include <idn2.h>

/* Hosts. Each function gives the host as the URL standard spells it, or NULL if that refuses it. */

static bool is_ascii(struct span text) {
    for (size_t i = 0; i < text.length; i++)
        if (text.start[i] & 0x80)
            return false;
    return true;
}

static bool has_forbidden_byte(struct span host) {
    for (size_t i = 0; i < host.length; i++)
        if ((unsigned char)host.start[i] <= ' ' || strchr("#%/:<>?@[\\]^|\x7F", host.start[i]))
            return true;
    return false;
}

static const char *ipv6_host(struct arena *arena, const char *bracketed) {
    const char *inside = span_copy(arena, (struct span){bracketed + 1, strlen(bracketed) - 2});
    unsigned char bytes[16];
    char text[INET6_ADDRSTRLEN];
    if (!inside || inet_pton(AF_INET6, inside, bytes) != 1)
        return NULL;
    inet_ntop(AF_INET6, bytes, text, sizeof text);
    if (!strchr(text, '.'))
        return arena_format(arena, "[%s]", text);
    *strrchr(text, ':') = '\0'; /* the standard does not write the end as an IPv4 address */
    return arena_format(arena, "[%s:%x:%x]", text, bytes[12] << 8 | bytes[13],
                        bytes[14] << 8 | bytes[15]);
}

/* Decimal, octal after a 0, or hexadecimal after 0x. It is over UINT32_MAX if too large, and -1 if
 * it is no number. */
static int64_t ipv4_number(struct span text) {
    int base = span_starts_with(text, "0") ? 8 : 10;
    int64_t number = text.length ? 0 : -1;
    if (span_starts_with(text, "0x"))
        base = 16;
    for (size_t i = base == 16 ? 2 : 0; i < text.length; i++) {
        int digit = ascii_hex_value(text.start[i]);
        if (digit < 0 || digit >= base)
            return -1;
        if (number <= UINT32_MAX)
            number = number * base + digit;
    }
    return number;
}

/* The last of up to four numbers fills all the bytes that are left. */
static const char *ipv4_host(struct arena *arena, struct span rest) {
    uint32_t address = 0;
    struct span part;
    for (int bits = 32; span_split(&rest, '.', &part); bits -= 8) {
        int64_t number = ipv4_number(part);
        int width = rest.start ? 8 : bits;
        if (bits == 0 || number < 0 || number >> width)
            return NULL;
        address |= (uint32_t)number << (bits - width);
    }
    return arena_format(arena, "%u.%u.%u.%u", address >> 24, address >> 16 & 0xFF,
                        address >> 8 & 0xFF, address & 0xFF);
}

/* libidn2 allows symbols, such as ☃, only under the older rules, by which ß is ss. */
static bool add_ascii_label(struct buffer *out, const char *label) {
    char *ascii = NULL;
    int result = idn2_to_ascii_8z(label, &ascii, IDN2_NONTRANSITIONAL);
    if (result == IDN2_DISALLOWED)
        result = idn2_to_ascii_8z(label, &ascii, IDN2_TRANSITIONAL);
    if (result == IDN2_OK)
        buffer_add(out, ascii);
    out->failed |= result == IDN2_MALLOC;
    idn2_free(ascii);
    return result == IDN2_OK;
}

/* Label by label, since libidn2 refuses some labels of ASCII that browsers take. */
static const char *ascii_domain(struct arena *arena, struct span rest) {
    struct buffer out = {0};
    bool ok = true;
    for (struct span label; ok && span_split(&rest, '.', &label);) {
        const char *text = span_copy(arena, label);
        if (is_ascii(label))
            buffer_append(&out, label.start, label.length);
        else
            ok = text && add_ascii_label(&out, text);
        buffer_add(&out, rest.start ? "." : "");
    }
    struct span domain = span_of(arena_take(arena, &out));
    return ok && domain.length && !has_forbidden_byte(domain) ? domain.start : NULL;
}

static const char *domain_or_ipv4_host(struct arena *arena, const char *host) {
    if (!is_ascii(span_of(host)) && !(host = ascii_domain(arena, span_of(host))))
        return NULL;
    struct span name = span_of(host);
    name.length -= span_ends_with(name, ".");
    const char *dot = memrchr(host, '.', name.length);
    struct span last = span_from(name, dot ? (size_t)(dot + 1 - host) : 0);
    bool is_digits = last.length && strspn(last.start, "0123456789") == last.length;
    return is_digits || ipv4_number(last) >= 0 ? ipv4_host(arena, name) : host;
}

/* With `is_lenient`, a host is refused only for a character that no host may have. */
static const char *normal_host(struct arena *arena, struct span written, bool is_lenient) {
    char *host = span_copy(arena, written);
    if (!host || !*host)
        return NULL;
    if (host[0] == '[' && span_ends_with(written, "]"))
        return ipv6_host(arena, host);
    if (!url_decode(host, written) || has_forbidden_byte(span_of(host)))
        return NULL;
    for (char *at = host; *at; at++)
        *at = ascii_lower(*at);
    const char *standard = domain_or_ipv4_host(arena, host);
    int32_t offender;
    if (!standard && is_lenient && unicode_text_fits_xml(host, strlen(host), &offender))
        return host;
    return standard;
}

const char *address_authority(struct arena *arena, struct span written) {
    struct url url = url_split_authority(written);
    const char *host = normal_host(arena, url.host, true);
    return host && url.port.start ? arena_format(arena, "%s:%.*s", host, SPAN_ARGS(url.port))
                                  : host;
}

/* URLs */

static void add_userinfo(struct buffer *out, struct span password) {
    static const char unsafe[] = "\"<>^`{}:;=@[]|";
    size_t start = out->size;
    struct span user;
    if (span_split(&password, ':', &user))
        url_escape_unsafe(out, user, unsafe);
    buffer_add(out, password.length ? ":" : "");
    url_escape_unsafe(out, password, unsafe);
    buffer_add(out, out->size > start ? "@" : "");
}

static bool add_origin(struct buffer *out, struct span scheme, struct span authority,
                       bool is_lenient, struct arena *arena) {
    struct url url = url_split_authority(authority);
    const char *host = normal_host(arena, url.host, is_lenient);
    bool is_https = span_is(scheme, "https");
    int default_port = is_https ? 443 : 80;
    int port = default_port;
    while (url.port.length > 1 && url.port.start[0] == '0')
        url.port = span_from(url.port, 1);
    if (!host || (url.port.length && !number_parse_port(&port, url.port)))
        return false;
    buffer_add(out, is_https ? "https://" : "http://");
    add_userinfo(out, url.userinfo);
    buffer_add(out, host);
    if (port != default_port)
        buffer_format(out, ":%d", port);
    return true;
}

/* How many dots the segment is, where a dot may be escaped; 0 if it has anything else. */
static size_t count_dots(struct span segment) {
    size_t dots = 0;
    for (bool was_escaped; segment.length; dots++)
        if (url_next_byte(&segment, &was_escaped) != '.')
            return 0;
    return dots;
}

/* `out` has a folder's URL without its final slash, and that folder's path starts at `root`. */
static void add_path(struct buffer *out, size_t root, struct span rest) {
    for (struct span segment; out->data && !out->failed && span_split(&rest, '/', &segment);) {
        size_t dots = count_dots(segment);
        bool is_name = dots != 1 && dots != 2;
        const char *slash = dots == 2 ? memrchr(out->data + root, '/', out->size - root) : NULL;
        if (slash)
            out->size = (size_t)(slash - out->data);
        if (is_name || !rest.start)
            buffer_put(out, '/');
        if (is_name)
            url_escape_unsafe(out, segment, "\"<>^`{}");
    }
}

/* `query` is empty, or starts with its question mark. */
static void add_query(struct buffer *out, const char *query, const struct encoding *encoding) {
    struct buffer encoded = {0};
    struct span bytes = span_of(query);
    if (encoding_is_legacy(encoding) && !is_ascii(bytes)) {
        encoding_encode_query(&encoded, encoding, query);
        bytes = span_of_buffer(&encoded);
    }
    url_escape_unsafe(out, bytes, "\"<>'");
    out->failed |= encoded.failed;
    buffer_free(&encoded);
}

/* A browser drops the fragment, tabs, line breaks, and spaces and controls at either end. It reads
 * a backslash before the query as a slash. */
static const char *clean_link(struct arena *arena, struct span link) {
    while (link.length && (unsigned char)link.start[0] <= ' ')
        link = span_from(link, 1);
    while (link.length && (unsigned char)link.start[link.length - 1] <= ' ')
        link.length--;
    char *clean = span_copy(arena, link);
    if (!clean)
        return NULL;
    char *end = clean;
    bool is_in_query = false;
    for (const char *at = clean; *at && *at != '#'; at++) {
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

/* `rest` follows the scheme and its slashes. */
static const char *absolute_url(struct arena *arena, struct span scheme, const char *rest,
                                const struct encoding *encoding, bool is_lenient) {
    struct buffer out = {0};
    struct span authority = {rest, strcspn(rest, "/?")};
    if ((!span_is(scheme, "http") && !span_is(scheme, "https")) ||
        !add_origin(&out, scheme, authority, is_lenient, arena))
        return NULL;
    rest += authority.length + (rest[authority.length] == '/');
    struct span path = {rest, strcspn(rest, "?")};
    add_path(&out, out.size, path);
    add_query(&out, rest + path.length, encoding);
    return arena_take(arena, &out);
}

static const char *relative_url(struct arena *arena, const char *base, const char *link,
                                const struct encoding *encoding) {
    struct span base_path = url_split(base).path;
    const char *kept_to = base_path.start + base_path.length;
    if (link[0] == '\0')
        return arena_text(arena, base);
    if (link[0] == '/')
        kept_to = base_path.start;
    else if (link[0] != '?')
        kept_to = memrchr(base_path.start, '/', base_path.length);
    struct buffer out = {0};
    struct span path = {link, strcspn(link, "?")};
    buffer_append(&out, base, (size_t)(kept_to - base));
    if (path.length)
        add_path(&out, (size_t)(base_path.start - base), span_from(path, link[0] == '/'));
    add_query(&out, link + path.length, encoding);
    return arena_take(arena, &out);
}

const char *address_of_link(struct arena *arena, const char *base, const char *link,
                            const struct encoding *encoding) {
    link = clean_link(arena, span_of(link));
    if (!link)
        return NULL;
    struct span base_scheme = url_split(base ? base : "").scheme;
    struct span scheme = url_split(link).scheme;
    if (scheme.start)
        link += scheme.length + 1;
    else
        scheme = base_scheme;
    size_t slashes = strspn(link, "/");
    if (base && slashes < 2 && span_equals(scheme, base_scheme))
        return relative_url(arena, base, link, encoding);
    return absolute_url(arena, scheme, link + slashes, encoding, false);
}

const char *address_normalise(struct arena *arena, const char *url) {
    const char *clean = clean_link(arena, span_of(url));
    struct url parts = url_split(clean ? clean : "");
    if (!parts.authority.start)
        return NULL;
    return absolute_url(arena, parts.scheme, parts.authority.start, NULL, true);
}

/* Keys */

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
    return arena_take(arena, &out);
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
    buffer_append(&out, authority.start, authority.length);
    url_escape_unsafe(&out, (struct span){plain.data, plain.size}, "%#\"<>");
    buffer_free(&plain);
    return arena_take(arena, &out);
}
