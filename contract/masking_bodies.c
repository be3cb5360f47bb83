/* A parser would refuse a body that is cut off or malformed, and those are the ones that people
 * look at. So this only scans for values, and for the name that each stands under. */
#include "contract/masking.h"

#include "contract/message.h"
#include "contract/redact.h"

enum token_kind { TOKEN_END, TOKEN_VALUE, TOKEN_BOUNDARY /* of an object */ };

struct token {
    enum token_kind kind;
    struct span name, text;
    bool is_bare; /* a JSON value without quotes */
};

struct scanner {
    struct span rest;
    struct span name; /* the last key, or element */
    bool is_xml, is_in_tag;
};

static struct span take(struct scanner *scanner, size_t length) {
    struct span taken = span_first(scanner->rest, length);
    scanner->rest = span_from(scanner->rest, taken.length);
    return taken;
}

static bool is_at_any(const struct scanner *scanner, const char *bytes) {
    return scanner->rest.length && strchr(bytes, scanner->rest.start[0]);
}

static struct span take_up_to_any(struct scanner *scanner, const char *stops) {
    return take(scanner, span_up_to_any(scanner->rest, stops).length);
}

static void skip_any(struct scanner *scanner, const char *bytes) {
    while (is_at_any(scanner, bytes))
        take(scanner, 1);
}

/* Without its quotes, of either kind. */
static struct span take_quoted(struct scanner *scanner) {
    char quote = take(scanner, 1).start[0];
    struct span inside = {scanner->rest.start, 0};
    while (scanner->rest.length && scanner->rest.start[0] != quote) {
        bool is_escape = !scanner->is_xml && scanner->rest.start[0] == '\\';
        inside.length += take(scanner, is_escape ? 2 : 1).length;
    }
    take(scanner, 1);
    return inside;
}

static bool is_literal(struct span word) {
    return span_is(word, "true") || span_is(word, "false") || span_is(word, "null");
}

static struct token next_in_json(struct scanner *scanner) {
    for (;;) {
        skip_any(scanner, "[],: \t\r\n");
        if (scanner->rest.length == 0)
            return (struct token){.kind = TOKEN_END};
        if (is_at_any(scanner, "{}")) {
            scanner->name = take(scanner, 1);
            return (struct token){.kind = TOKEN_BOUNDARY};
        }
        bool is_bare = !is_at_any(scanner, "\"'");
        struct span text =
            is_bare ? take_up_to_any(scanner, "{}[],:\"' \t\r\n") : take_quoted(scanner);
        skip_any(scanner, " \t\r\n");
        if (is_at_any(scanner, ":"))
            scanner->name = text;
        else if (!is_bare || !is_literal(text))
            return (struct token){TOKEN_VALUE, scanner->name, text, is_bare};
    }
}

static bool is_header_value(struct span name) {
    return span_is(name, "Values") || span_is(name, "Value");
}

static bool is_header_name(struct span name) {
    return span_is(name, "Name") || span_is(name, "Key");
}

/* Takes a tag up to its attributes. True if it closes an object, and not just a part of a header.
 */
static bool enter_tag(struct scanner *scanner) {
    take(scanner, 1);
    bool closes = is_at_any(scanner, "/");
    skip_any(scanner, "/");
    struct span name = take_up_to_any(scanner, "/> \t\r\n");
    const char *colon = memchr(name.start, ':', name.length);
    if (colon)
        name = span_from(name, (size_t)(colon - name.start) + 1);
    scanner->is_in_tag = true;
    if (span_is(name, "string"))
        return false;
    if (!closes && !span_starts_with(name, "!"))
        scanner->name = name;
    return closes && !is_header_name(name) && !is_header_value(name);
}

/* False at the end of the tag. */
static bool take_attribute(struct token *out, struct scanner *scanner) {
    struct span name = span_trim(take_up_to_any(scanner, "=>"));
    skip_any(scanner, "= \t\r\n");
    if (is_at_any(scanner, "\"'")) {
        *out = (struct token){.kind = TOKEN_VALUE, .name = name, .text = take_quoted(scanner)};
        return true;
    }
    take_up_to_any(scanner, ">");
    take(scanner, 1);
    scanner->is_in_tag = false;
    return false;
}

static struct span take_cdata(struct scanner *scanner) {
    take(scanner, strlen("<![CDATA["));
    struct span text = {scanner->rest.start, 0};
    while (scanner->rest.length && !span_starts_with(scanner->rest, "]]>"))
        text.length += take(scanner, 1).length;
    take(scanner, strlen("]]>"));
    return text;
}

static struct token next_in_xml(struct scanner *scanner) {
    while (scanner->rest.length) {
        struct token token = {.kind = TOKEN_VALUE, .name = scanner->name};
        if (scanner->is_in_tag && take_attribute(&token, scanner))
            return token;
        if (span_starts_with(scanner->rest, "<![CDATA["))
            token.text = take_cdata(scanner);
        else if (!is_at_any(scanner, "<"))
            token.text = span_trim(take_up_to_any(scanner, "<"));
        else if (enter_tag(scanner))
            return (struct token){.kind = TOKEN_BOUNDARY};
        if (token.text.length)
            return token;
    }
    return (struct token){.kind = TOKEN_END};
}

static struct token next_token(struct scanner *scanner) {
    return scanner->is_xml ? next_in_xml(scanner) : next_in_json(scanner);
}

/* The Name of the object that starts here, which may come after its Values. If the body ends before
 * the object does, those are taken for a secret. */
static struct span find_header_name(struct scanner scanner) {
    for (;;) {
        struct token token = next_token(&scanner);
        if (token.kind != TOKEN_VALUE)
            return span_of(token.kind == TOKEN_END ? "Secret" : "");
        if (is_header_name(token.name))
            return token.text;
    }
}

static void add_masked(struct buffer *out, struct token token, struct span name) {
    size_t start = out->size;
    masking_add_value(out, name, token.text);
    if (token.is_bare && !out->failed && strcmp(buffer_text(out) + start, REDACTED) == 0) {
        out->size = start;
        buffer_add(out, "\"" REDACTED "\"");
    }
}

void masking_add_body(struct buffer *out, struct span body) {
    struct scanner scanner = {.rest = body, .name = span_of(""), .is_xml = message_is_xml(body)};
    struct span header_name = find_header_name(scanner);
    const char *unwritten = body.start;
    for (struct token token = next_token(&scanner); token.kind != TOKEN_END;
         token = next_token(&scanner)) {
        if (token.kind == TOKEN_BOUNDARY) {
            header_name = find_header_name(scanner);
            continue;
        }
        buffer_append(out, unwritten, (size_t)(token.text.start - unwritten));
        add_masked(out, token, is_header_value(token.name) ? header_name : token.name);
        unwritten = token.text.start + token.text.length;
    }
    buffer_append(out, unwritten, (size_t)(body.start + body.length - unwritten));
}
