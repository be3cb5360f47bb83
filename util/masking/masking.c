#include "util/masking/masking.h"

#include "util/masking/scanner.h"
#include "util/text/url.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    LONGEST_NAME = 64,
    LONGEST_USER = 19,     /* a longer one, in a URL, may be a token */
    DEEPEST_TEXT = 8,      /* texts within texts; what lies deeper is hidden whole */
    DEEPEST_DOCUMENT = 200 /* the same for objects and elements */
};

/* Copying a text and replacing parts of it. A part may be found in a decoded view of the text; then
 * the bytes that it was decoded from are replaced. */

/* The source is copied to `out` up to each secret in turn. */
struct masker {
    struct buffer *out;
    struct span source;
    size_t copied;
};

/* The source, or a part of it with its escapes decoded. */
struct view {
    struct masker *masker;
    const char *start;
    const size_t *origins; /* each byte's offset in the source; NULL for the source itself */
    int depth, nesting;    /* how many texts it is within, and how many objects or elements */
    int json_depth;        /* how many JSON strings it is within */
};

static struct view view_begin(struct masker *masker, struct buffer *out, struct span source) {
    *masker = (struct masker){out, source, 0};
    return (struct view){.masker = masker, .start = source.start};
}

/* Copies what is left of the source. */
static void view_finish(const struct masker *masker) {
    struct span rest = span_from(masker->source, masker->copied);
    buffer_append(masker->out, rest.start, rest.length);
}

static size_t origin_of(struct view view, const char *byte) {
    size_t offset = (size_t)(byte - view.start);
    return view.origins ? view.origins[offset] : offset;
}

/* Parts must come in the order of the source. One that starts in an earlier one is ignored. */
static void view_replace(struct view view, struct span secret, const char *replacement) {
    struct masker *masker = view.masker;
    size_t start = origin_of(view, secret.start);
    if (start < masker->copied)
        return;
    buffer_append(masker->out, masker->source.start + masker->copied, start - masker->copied);
    buffer_add(masker->out, replacement);
    masker->copied = origin_of(view, secret.start + secret.length);
}

/* These three take one byte or escape off a text. Any character beyond ASCII may come out wrong. */

static char take_json_byte(struct span *text) {
    const char *at = text->start;
    size_t length = at[0] != '\\' ? 1 : span_starts_with(*text, "\\u") ? 6 : 2;
    bool is_whole = length <= text->length;
    *text = span_from(*text, is_whole ? length : text->length);
    if (length == 1 || !is_whole)
        return at[0];
    if (length == 2)
        return (char)(strchr("nrt", at[1]) ? '\n' : at[1]);
    bool is_ascii = at[2] == '0' && at[3] == '0';
    return (char)(is_ascii ? ascii_hex_value(at[4]) * 16 + ascii_hex_value(at[5]) : 'x');
}

static char take_xml_byte(struct span *text) {
    /* Each is a byte, and then its escape. */
    static const char *const escapes[] = {"&&amp;", "&&#38;",   "<&lt;",
                                          ">&gt;",  "\"&quot;", "'&apos;"};
    const char *byte = text->start;
    size_t length = 1;
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        if (span_starts_with(*text, escapes[i] + 1)) {
            byte = escapes[i];
            length = strlen(escapes[i] + 1);
        }
    }
    *text = span_from(*text, length);
    return *byte;
}

static char take_byte(struct span *text, char escape) {
    bool was_escaped;
    if (escape == '&')
        return take_xml_byte(text);
    if (escape == '\\')
        return take_json_byte(text);
    char byte = url_next_byte(text, &was_escaped);
    return (char)(byte == '+' && !was_escaped ? ' ' : byte);
}

/* Decodes a part in which `escape` (a backslash, & or %; or 0 for none) starts each escape, and
 * makes the view one of that. Free *memory when done with both. False without memory. */
static bool view_decode(struct view *view, struct span *part, char escape, void **memory) {
    *memory = NULL;
    view->json_depth += escape == '\\';
    if (!escape || !memchr(part->start, escape, part->length))
        return true;
    size_t *origins = malloc((part->length + 1) * (sizeof *origins + 1));
    if (!origins) {
        view->masker->out->failed = true;
        return false;
    }
    char *decoded = (char *)(origins + part->length + 1);
    size_t length = 0;
    for (; part->length; length++) {
        origins[length] = origin_of(*view, part->start);
        decoded[length] = take_byte(part, escape);
    }
    origins[length] = origin_of(*view, part->start);
    *part = (struct span){decoded, length};
    view->start = decoded;
    view->origins = origins;
    *memory = origins;
    return true;
}

#define IS_ONE_OF(word, ...)                                                                       \
    (span_index(word, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))) >= \
     0)

static void hide(struct view view, struct span secret) {
    if (secret.length)
        view_replace(view, secret, REDACTED);
}

static void mask_value(struct view view, struct span name, struct span value);
static void mask_document(struct view view, struct span text, bool is_xml);

/* As mask_value, for a value in which `escape` starts each escape. */
static void mask_escaped(struct view view, struct span name, struct span value, char escape) {
    void *memory;
    if (view_decode(&view, &value, escape, &memory))
        mask_value(view, name, value);
    free(memory);
}

/* Texts. Each rule looks at the start of a text, and returns how many bytes it has dealt with. */

static size_t length_through(struct span text, struct span part) {
    return (size_t)(part.start - text.start) + part.length;
}

/* Without the punctuation that a sentence or a selector puts after a URL. */
static struct span without_closing(struct span text) {
    while (text.length && strchr(")]>',.:;", text.start[text.length - 1]))
        text.length--;
    return text;
}

static bool is_port(struct span text) {
    size_t digits = 0;
    while (digits < text.length && ascii_is_digit(text.start[digits]))
        digits++;
    return digits && digits == text.length;
}

/* What stands before the @ of an authority; empty if there is none. */
static struct span userinfo_of(struct span text) {
    enum { LONGEST_HOST_AND_PORT = 260 };
    struct span authority = span_up_to_any(text, "/?#[\" \t\r\n");
    size_t colon = span_up_to_any(authority, ":").length;
    const char *end = memrchr(authority.start, '@', authority.length);
    if (!end && authority.length > LONGEST_HOST_AND_PORT)
        return authority; /* its @ was cut off */
    if (!end && colon < authority.length) {
        struct span port = without_closing(span_from(authority, colon + 1));
        if (is_port(port))
            return span_first(text, 0);
        /* It may be a password that holds a / or a #, or one that was cut off. */
        struct span word = span_up_to_any(span_first(text, 1024), " \t\r\n");
        end = memrchr(word.start, '@', word.length);
        word = span_up_to_any(text, "/\" \t\r\n");
        if (!end && port.length && !span_starts_with(span_from(text, word.length), "/"))
            return word;
    }
    return span_first(text, end ? (size_t)(end - text.start) : 0);
}

/* The password before a host's name, and a user that may be a token. */
static size_t mask_authority(struct view view, struct span text) {
    struct span userinfo = userinfo_of(text);
    struct span password = userinfo, user = userinfo;
    span_split(&password, ':', &user);
    if (password.length == 0 || user.length > LONGEST_USER)
        hide(view, user);
    hide(view, password);
    return userinfo.length;
}

/* user:password@host, with no scheme. */
static size_t mask_bare_authority(struct view view, struct span text) {
    size_t slashes = span_starts_with(text, "//") ? 2 : 0;
    struct span word = span_up_to_any(span_from(text, slashes), "/?#[(\"' \t\r\n");
    struct span user = span_up_to_any(word, ":@");
    if (!span_starts_with(span_from(word, user.length), ":") ||
        !memchr(word.start, '@', word.length) || IS_ONE_OF(user, "mailto", "xpath", "css"))
        return 0;
    return slashes + mask_authority(view, word);
}

/* name=value */
static size_t mask_parameter(struct view view, struct span text, bool ends_at_semicolon) {
    struct span name = span_up_to_any(span_first(text, LONGEST_NAME), "=?#;&/\"' ");
    if (!span_starts_with(span_from(text, name.length), "=") ||
        !secret_names_include(name, SIZE_MAX))
        return 0;
    const char *stops = ends_at_semicolon ? ";?&#\" \t\r\n" : "&#\" \t\r\n";
    struct span rest = span_from(text, name.length + 1), value = {rest.start, 0};
    while (value.length < rest.length && !strchr(stops, rest.start[value.length]) &&
           !span_starts_with(span_from(rest, value.length), "']")) /* as in a selector */
        value.length++;
    value = without_closing(value);
    if (secret_names_include(name, value.length))
        hide(view, value);
    return length_through(text, value);
}

static bool is_header_name(struct span name) {
    for (size_t i = 0; i < name.length; i++)
        if (!ascii_is_letter(name.start[i]) && !strchr("-_0123456789", name.start[i]))
            return false;
    return true;
}

/* "X-Token: value", or the service's own form, "Name: X-Token; Values: value". */
static size_t mask_header_line(struct view view, struct span text) {
    struct span name = span_up_to_any(span_first(text, LONGEST_NAME), ": ");
    struct span rest = span_from(text, name.length);
    if (span_is(name, "Name") && span_starts_with(rest, ":")) {
        name = span_trim(span_up_to_any(span_first(span_from(rest, 1), LONGEST_NAME), ";"));
        rest = span_from(text, length_through(text, name));
        rest = span_from(rest, span_up_to_any(span_first(rest, LONGEST_NAME), ":").length);
    }
    if (!span_starts_with(rest, ":") || span_starts_with(rest, "://") || !is_header_name(name) ||
        !secret_names_include(name, SIZE_MAX))
        return 0;
    struct span value = span_up_to_any(span_from(rest, 1), "\r\n");
    mask_value(view, name, span_trim(value));
    return length_through(text, value);
}

/* One part of a path or a query, in which a whole URL may be escaped. */
static size_t mask_escaped_part(struct view view, struct span text) {
    struct span part = span_up_to_any(text, "/?&#\" \t\r\n");
    bool has_escape = false;
    for (struct span rest = part; rest.length && !has_escape;)
        url_next_byte(&rest, &has_escape);
    if (!has_escape)
        return 0;
    mask_escaped(view, span_of(""), part, '%');
    return part.length;
}

/* Of the start tag that the text begins with; 0 if there is none, as in <https://a.test/>. */
static size_t tag_length(struct span text) {
    if (!span_starts_with(text, "<"))
        return 0;
    struct span inside = span_up_to_any(span_from(text, 1), "<>");
    bool is_url = span_up_to_any(inside, "/=").length < span_up_to_any(inside, " \t\r\n").length;
    return is_url ? 0 : span_first(text, inside.length + 2).length;
}

/* JSON or XML that starts within a text, as after a comment or in a form, and all that follows. */
static size_t mask_inner_document(struct view view, struct span text) {
    size_t opening = span_starts_with(text, "{") ? 1 : tag_length(text);
    if (opening == 0)
        return 0;
    struct span next = span_trim(span_first(span_from(text, opening), LONGEST_NAME));
    bool is_xml = text.start[0] == '<';
    if (next.length == 0 || !strchr(is_xml ? "<" : "\"'\\", next.start[0]))
        return 0;
    if (next.start[0] == '\\')
        mask_escaped(view, span_of(""), text, '\\');
    else
        mask_document(view, text, is_xml);
    return text.length;
}

static size_t mask_at(struct view view, struct span text, size_t at) {
    struct span before = span_first(text, at);
    struct span rest = span_from(text, at);
    char last = (char)(at ? text.start[at - 1] : '\n');
    bool starts_word = strchr("\"' \t\n", last);
    size_t done = mask_inner_document(view, rest);
    if (!done && span_ends_with(before, "://") && !span_ends_with(before, "xpath://"))
        done = mask_authority(view, rest);
    if (!done && (last == '\n' || (last == ' ' && ascii_is_upper(rest.start[0]))))
        done = mask_header_line(view, rest);
    if (!done && (starts_word || strchr("?&#;", last)))
        done = mask_parameter(view, rest, last == ';');
    if (!done && starts_word)
        done = mask_bare_authority(view, rest);
    if (!done && strchr("/?&#\" \t\n", last))
        done = mask_escaped_part(view, rest);
    return done;
}

static void mask_text(struct view view, struct span text) {
    for (size_t at = 0; at < text.length;) {
        size_t done = mask_at(view, text, at);
        at += done ? done : 1;
    }
}

/* Values that have a name */

static void mask_cookie(struct view view, struct span pair) {
    size_t name_length = span_up_to_any(pair, "=").length;
    if (span_trim(pair).length)
        hide(view, name_length < pair.length ? span_from(pair, name_length + 1) : pair);
}

static void mask_cookies(struct view view, struct span rest, bool has_attributes) {
    struct span piece;
    for (bool is_first = true; span_split(&rest, ';', &piece); is_first = false) {
        /* Some tools join Set-Cookie lines with commas, so another cookie may follow an attribute.
         */
        struct span joined = span_from(piece, span_up_to_any(piece, ",").length);
        if (is_first || !has_attributes)
            mask_cookie(view, piece);
        else if (memchr(joined.start, '=', joined.length))
            mask_cookie(view, joined);
    }
}

static void mask_any(struct view view, struct span text) {
    struct span trimmed = span_trim(span_skip_bom(text));
    if (++view.depth > DEEPEST_TEXT)
        hide(view, text);
    else if (tag_length(trimmed) || (trimmed.length && strchr("{[", trimmed.start[0])))
        mask_document(view, trimmed, trimmed.start[0] == '<');
    else
        mask_text(view, text);
}

/* user:password@host, or host:port:user:password as lists of proxies have it. */
static void mask_proxy(struct view view, struct span word) {
    struct span rest = word, host, port, user;
    if (span_split(&rest, ':', &host) && span_split(&rest, ':', &port) && is_port(port) &&
        memchr(host.start, '.', host.length) && span_split(&rest, ':', &user))
        hide(view, rest);
    else if (span_contains(word, "@") && !span_contains(word, "://"))
        mask_authority(view, word);
}

static void mask_value(struct view view, struct span name, struct span value) {
    struct span scheme = span_up_to_any(value, " ");
    if (IS_ONE_OF(value, "true", "false"))
        return;
    if (span_ends_with(name, "Cookie") || span_starts_with(name, "Set-Cookie")) {
        mask_cookies(view, value, span_starts_with(name, "Set-"));
    } else if (secret_names_include(name, value.length)) {
        bool has_scheme = scheme.length < value.length &&
                          IS_ONE_OF(scheme, "Basic", "Bearer", "Digest", "Negotiate", "NTLM");
        hide(view, has_scheme ? span_from(value, scheme.length + 1) : value);
    } else {
        if (span_is(name, "Host") || span_starts_with(name, "Prox"))
            mask_proxy(view, scheme);
        mask_any(view, value);
    }
}

/* Documents */

/* An object, a list or an element. */
struct container {
    struct span name; /* that its items and its text stand under */
    bool is_secret;   /* as "Cookies" is, so all that it holds is hidden */
    bool has_pairs;   /* its items may be a header's name, and then that header's value */
    bool is_top;
};

#define ANY_SECRET span_of("secret")

/* The Name in the object that the scanner has just entered; it may come after the Values. If the
 * text ends before the object does, those are taken for a secret. */
static struct span find_label(struct scanner scanner) {
    struct span opened = {0};
    for (int depth = 0; depth >= 0;) {
        struct token token = scanner_next(&scanner);
        if (token.kind == TOKEN_END)
            return ANY_SECRET;
        if (token.kind == TOKEN_OPEN)
            opened = token.name;
        if (token.kind != TOKEN_VALUE)
            depth += token.kind == TOKEN_OPEN ? 1 : -1;
        else if (depth == (token.name.length ? 0 : 1) &&
                 IS_ONE_OF(token.name.length ? token.name : opened, "Name", "Key", "Header"))
            return token.text;
    }
    return span_of("");
}

static void mask_token(struct view view, struct span name, struct token token, bool is_xml) {
    static const char *const quoted[] = {"\"" REDACTED "\"", "\\\"" REDACTED "\\\""};
    bool is_bare = !token.escape && !is_xml;
    if (is_bare && IS_ONE_OF(token.text, "true", "false", "null"))
        return;
    if (is_bare && secret_names_include(name, token.text.length))
        view_replace(view, token.text, view.json_depth < 2 ? quoted[view.json_depth] : "0");
    else
        mask_escaped(view, name, token.text, token.escape);
}

/* Up to the container's close. */
static void mask_members(struct view view, struct scanner *scanner, struct container outer) {
    const struct scanner at_start = *scanner;
    struct span label = {0}, previous = {0};
    view.nesting++;
    for (struct token token = scanner_next(scanner);
         token.kind == TOKEN_OPEN || token.kind == TOKEN_VALUE; token = scanner_next(scanner)) {
        struct span name = token.name.length ? token.name : outer.name;
        /* These keys only describe a cookie. */
        bool is_secret =
            outer.is_secret && !IS_ONE_OF(token.name, "Name", "Domain", "Path", "Expires");
        if (IS_ONE_OF(token.name, "Value", "Values"))
            name = label = label.start ? label : find_label(at_start);
        else if (outer.has_pairs && !token.name.length && secret_names_include(previous, SIZE_MAX))
            name = previous;
        bool may_be_name = token.kind == TOKEN_VALUE && !token.name.length &&
                           name.start != previous.start && is_header_name(token.text);
        previous = may_be_name ? token.text : (struct span){0};
        if (is_secret && !secret_names_include(name, 0))
            name = ANY_SECRET;

        if (token.kind == TOKEN_OPEN && view.nesting > DEEPEST_DOCUMENT) {
            hide(view, scanner->rest);
            scanner->rest.length = 0;
        } else if (token.kind == TOKEN_OPEN) {
            bool has_pairs =
                token.name.length ? span_ends_with(token.name, "Headers") : !outer.is_top;
            mask_members(view, scanner,
                         (struct container){name, secret_names_include(name, SIZE_MAX), has_pairs,
                                            .is_top = false});
        } else if (!scanner->is_in_tag || !span_starts_with(token.name, "xml")) {
            /* These keys hold a page's text, or an id by which a reply is followed up. */
            if (is_secret || !IS_ONE_OF(token.name, "Content", "Id", "Next"))
                mask_token(view, name, token, scanner->is_xml);
        }
    }
}

static void mask_document(struct view view, struct span text, bool is_xml) {
    struct scanner scanner = {text, .is_xml = is_xml};
    while (scanner.rest.length)
        mask_members(view, &scanner, (struct container){span_of(""), .is_top = true});
}

/* The calls */

void masking_add_document(struct buffer *out, struct span document) {
    struct masker masker;
    mask_any(view_begin(&masker, out, document), document);
    view_finish(&masker);
}

void masking_add_text(struct buffer *out, struct span text) {
    struct masker masker;
    mask_text(view_begin(&masker, out, text), text);
    view_finish(&masker);
}

/* What follows the part in the text; a NULL start if it is not there. */
static struct span after(struct span text, const char *part) {
    const char *found = memmem(text.start, text.length, part, strlen(part));
    return found ? span_from(text, (size_t)(found - text.start) + strlen(part)) : (struct span){0};
}

void masking_add_error(struct buffer *out, struct span message) {
    struct masker masker;
    struct view view = view_begin(&masker, out, message);
    struct span value = after(message, ", got the text \"");
    struct span token = after(message, " near '"); /* as Jansson words a fault of syntax */
    struct span quoted = value.start ? value : token;
    mask_text(view, span_first(message, message.length - quoted.length));
    if (value.start) {
        /* The path does not say which header a value is of. */
        struct span path = span_up_to_any(after(message, "$."), ":");
        bool is_secret = secret_names_include(path, SIZE_MAX) || span_contains(path, "Headers") ||
                         span_contains(path, "Proxies");
        value.length -= span_ends_with(value, "\"");
        size_t copied = masker.copied;
        mask_any(view, value);
        if (is_secret && masker.copied == copied)
            hide(view, value);
    } else if (token.length && !strchr("{}[],:'", token.start[0])) {
        const char *end = memrchr(token.start, '\'', token.length);
        hide(view, span_first(token, end ? (size_t)(end - token.start) : token.length));
    }
    view_finish(&masker);
}

const char *masking_copy(struct arena *arena, const char *text,
                         void (*add)(struct buffer *out, struct span text)) {
    struct buffer out = {0};
    if (!text)
        return NULL;
    add(&out, span_of(text));
    return arena_take(arena, &out);
}

const char *masking_copy_header(struct arena *arena, const char *name, const char *value) {
    struct buffer out = {0};
    struct masker masker;
    mask_value(view_begin(&masker, &out, span_of(value)), span_trim(span_of(name)), span_of(value));
    view_finish(&masker);
    return arena_take(arena, &out);
}
