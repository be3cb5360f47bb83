#include "util/masking/scanner.h"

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

/* A quote in the middle of a word is one that someone forgot to escape. */
static bool is_at_closing(const struct scanner *scanner, char quote) {
    struct span rest = scanner->rest;
    return rest.length == 0 || (rest.start[0] == quote &&
                                (rest.length == 1 || strchr(",:]}/?> \t\r\n", rest.start[1])));
}

/* Without its quotes, of either kind. */
static struct span take_quoted(struct scanner *scanner) {
    char quote = take(scanner, 1).start[0];
    struct span inside = {scanner->rest.start, 0};
    while (!is_at_closing(scanner, quote)) {
        bool is_escape = !scanner->is_xml && scanner->rest.start[0] == '\\';
        inside.length += take(scanner, is_escape ? 2 : 1).length;
    }
    take(scanner, 1);
    return inside;
}

/* It ends at a colon, unless it is a URL. */
static struct span take_bare(struct scanner *scanner) {
    struct span word = take_up_to_any(scanner, "{}[],:\"' \t\r\n");
    if (span_starts_with(scanner->rest, "://"))
        word.length += take_up_to_any(scanner, "{}[],\"' \t\r\n").length;
    return word;
}

static struct token next_in_json(struct scanner *scanner) {
    struct token token = {.kind = TOKEN_VALUE};
    for (;;) {
        skip_any(scanner, ",: \t\r\n");
        if (scanner->rest.length == 0)
            return (struct token){.kind = TOKEN_END};
        if (is_at_any(scanner, "{[]}")) {
            token.kind = is_at_any(scanner, "{[") ? TOKEN_OPEN : TOKEN_CLOSE;
            take(scanner, 1);
            return token;
        }
        token.escape = is_at_any(scanner, "\"'") ? '\\' : '\0';
        token.text = token.escape ? take_quoted(scanner) : take_bare(scanner);
        skip_any(scanner, " \t\r\n");
        if (!is_at_any(scanner, ":"))
            return token;
        token.name = token.text;
    }
}

static struct span take_through(struct scanner *scanner, const char *end) {
    struct span text = {scanner->rest.start, 0};
    while (scanner->rest.length && !span_starts_with(scanner->rest, end))
        text.length += take(scanner, 1).length;
    take(scanner, strlen(end));
    return text;
}

/* An attribute; or, at the end of the tag, the close of an empty element or else TOKEN_END. */
static struct token next_in_tag(struct scanner *scanner) {
    struct span name = span_trim(take_up_to_any(scanner, "=>"));
    skip_any(scanner, "= \t\r\n");
    if (is_at_any(scanner, "\"'"))
        return (struct token){TOKEN_VALUE, name, take_quoted(scanner), '&'};
    take_through(scanner, ">");
    scanner->is_in_tag = false;
    return (struct token){.kind = span_ends_with(name, "/") ? TOKEN_CLOSE : TOKEN_END};
}

/* .NET writes each text of a list as <string>. */
static struct span take_element_name(struct scanner *scanner) {
    struct span name = take_up_to_any(scanner, "/> \t\r\n");
    const char *colon = memchr(name.start, ':', name.length);
    if (colon)
        name = span_from(name, (size_t)(colon - name.start) + 1);
    return span_is(name, "string") ? span_first(name, 0) : name;
}

/* TOKEN_END if what it takes is of no interest. */
static struct token next_in_xml(struct scanner *scanner) {
    struct token token = {.kind = TOKEN_VALUE};
    if (scanner->is_in_tag)
        return next_in_tag(scanner);
    if (!is_at_any(scanner, "<")) {
        token.text = span_trim(take_up_to_any(scanner, "<"));
        token.escape = '&';
    } else if (span_starts_with(scanner->rest, "<![CDATA[")) {
        take(scanner, strlen("<![CDATA["));
        token.text = take_through(scanner, "]]>");
    } else if (span_starts_with(scanner->rest, "</")) {
        take_through(scanner, ">");
        return (struct token){.kind = TOKEN_CLOSE};
    } else if (span_starts_with(scanner->rest, "<!") || span_starts_with(scanner->rest, "<?")) {
        take(scanner, 2);
        token.text = take_through(scanner, ">");
    } else {
        take(scanner, 1);
        scanner->is_in_tag = true;
        return (struct token){.kind = TOKEN_OPEN, .name = take_element_name(scanner)};
    }
    return token.text.length ? token : (struct token){.kind = TOKEN_END};
}

struct token scanner_next(struct scanner *scanner) {
    struct token token = {.kind = TOKEN_END};
    while (token.kind == TOKEN_END && scanner->rest.length)
        token = scanner->is_xml ? next_in_xml(scanner) : next_in_json(scanner);
    return token;
}
