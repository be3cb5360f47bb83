#include "server/web/select/css.h"

#include "util/text/unicode.h"

/* Tokens. A reader that gives NULL or false has failed the cursor, or its arena. */

enum { MAX_ESCAPE_DIGITS = 6 };

static bool is_newline(char c) { return c == '\n' || c == '\r' || c == '\f'; }

static bool starts_escape(const char *at) { return at[0] == '\\' && !is_newline(at[1]); }

static bool continues_name(const char *at) {
    return cursor_is_name_start(*at) || ascii_is_digit(*at) || *at == '-' || starts_escape(at);
}

static bool starts_name(const char *at) {
    if (at[0] == '-' && at[1] == '-')
        return true;
    if (at[0] == '-')
        at++;
    return cursor_is_name_start(*at) || starts_escape(at);
}

static void skip_comments(struct cursor *cursor) {
    while (cursor_take(cursor, "/*")) {
        const char *end = strstr(cursor->at, "*/");
        if (!end) {
            cursor_fail(cursor, cursor->at - 2, "this comment is never closed");
            return;
        }
        cursor->at = end + 2;
    }
}

/* Skips white space and comments. True if there was white space. */
static bool skip_space(struct cursor *cursor) {
    bool had_space = false;
    skip_comments(cursor);
    while (dom_is_space(*cursor->at)) {
        had_space = true;
        cursor->at++;
        skip_comments(cursor);
    }
    return had_space;
}

static void skip_one_space(struct cursor *cursor) {
    if (!cursor_take(cursor, "\r\n") && dom_is_space(*cursor->at))
        cursor->at++;
}

static void add_code_point(struct buffer *out, int code) {
    static const int first_byte_marks[] = {0, 0xC0, 0xE0, 0xF0};
    if (code == 0 || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
        buffer_add(out, UTF8_REPLACEMENT);
        return;
    }
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_put(out, (char)(first_byte_marks[following] | code >> 6 * following));
    for (int i = following - 1; i >= 0; i--)
        buffer_put(out, (char)(0x80 | (code >> 6 * i & 0x3F)));
}

/* Reads what follows a backslash. */
static void read_escape(struct buffer *out, struct cursor *cursor) {
    if (!*cursor->at) {
        buffer_add(out, UTF8_REPLACEMENT);
        return;
    }
    if (ascii_hex_value(*cursor->at) < 0) {
        buffer_put(out, *cursor->at++);
        return;
    }
    int code = 0;
    for (int i = 0; i < MAX_ESCAPE_DIGITS && ascii_hex_value(*cursor->at) >= 0; i++)
        code = code * 16 + ascii_hex_value(*cursor->at++);
    skip_one_space(cursor);
    add_code_point(out, code);
}

/* An identifier, with its escapes decoded. `wanted` describes it, for the error. */
static const char *read_name(struct cursor *cursor, const char *wanted) {
    if (!starts_name(cursor->at)) {
        cursor_fail_expected(cursor, wanted);
        return NULL;
    }
    struct buffer name = {0};
    while (continues_name(cursor->at)) {
        if (cursor_take(cursor, "\\"))
            read_escape(&name, cursor);
        else
            buffer_put(&name, *cursor->at++);
    }
    return arena_take(cursor->arena, &name);
}

static const char *read_string(struct cursor *cursor) {
    const char *quote = cursor->at++;
    struct buffer text = {0};
    while (*cursor->at && *cursor->at != *quote && !is_newline(*cursor->at)) {
        if (!cursor_take(cursor, "\\"))
            buffer_put(&text, *cursor->at++);
        else if (is_newline(*cursor->at))
            skip_one_space(cursor);
        else
            read_escape(&text, cursor);
    }
    if (*cursor->at == *quote)
        cursor->at++;
    else
        cursor_fail(cursor, quote, "this string is never closed");
    return arena_take(cursor->arena, &text);
}

static const char *read_value(struct cursor *cursor) {
    if (*cursor->at == '"' || *cursor->at == '\'')
        return read_string(cursor);
    return read_name(cursor, "a name or a quoted string");
}

/* Moves past the identifier that comes next if it is `word`, in any case. */
static bool take_word(struct cursor *cursor, const char *word) {
    size_t length = strlen(word);
    struct span next = {cursor->at, strnlen(cursor->at, length)};
    if (!span_is(next, word) || continues_name(cursor->at + length))
        return false;
    cursor->at += length;
    return true;
}

/* -1, 1, or 0 if there is none. */
static int take_sign(struct cursor *cursor) {
    if (cursor_take(cursor, "-"))
        return -1;
    return cursor_take(cursor, "+") ? 1 : 0;
}

/* A number too large for any page stops growing. */
static bool take_digits(int64_t *out, struct cursor *cursor) {
    if (!ascii_is_digit(*cursor->at))
        return false;
    for (*out = 0; ascii_is_digit(*cursor->at); cursor->at++)
        if (*out < INT32_MAX)
            *out = *out * 10 + (*cursor->at - '0');
    return true;
}

/* The "+ 1" of "2n + 1", if it is there. */
static bool read_offset(struct css_nth *out, struct cursor *cursor) {
    skip_space(cursor);
    int sign = take_sign(cursor);
    if (sign == 0)
        return true;
    skip_space(cursor);
    if (!take_digits(&out->offset, cursor))
        return cursor_fail_expected(cursor, "a whole number");
    out->offset *= sign;
    return true;
}

/* "2n+1", "odd" and the like. */
static bool read_nth(struct css_nth *out, struct cursor *cursor) {
    bool is_odd = take_word(cursor, "odd");
    if (is_odd || take_word(cursor, "even")) {
        out->step = 2;
        out->offset = is_odd ? 1 : 0;
        return true;
    }
    int sign = take_sign(cursor) < 0 ? -1 : 1;
    int64_t number = 1;
    bool has_digits = take_digits(&number, cursor);
    if (cursor_take(cursor, "n") || cursor_take(cursor, "N")) {
        out->step = sign * number;
        return read_offset(out, cursor);
    }
    if (!has_digits)
        return cursor_fail_expected(cursor, "a position such as 3, 2n+1, odd or even");
    out->offset = sign * number;
    return true;
}

/* The names that mean something of their own, in lower case. */

#define IS_AMONG(names, name) (text_list_index(names, COUNT_OF(names), name) >= 0)

static const struct pseudo_class {
    const char *name;
    enum css_test_kind kind;
    bool takes_argument;
    struct css_nth nth;
} pseudo_classes[] = {
    {"first-child", CSS_NTH, .nth = {.offset = 1, .from_start = true}},
    {"last-child", CSS_NTH, .nth = {.offset = 1, .from_end = true}},
    {"only-child", CSS_NTH, .nth = {.offset = 1, .from_start = true, .from_end = true}},
    {"first-of-type", CSS_NTH, .nth = {.offset = 1, .from_start = true, .of_type = true}},
    {"last-of-type", CSS_NTH, .nth = {.offset = 1, .from_end = true, .of_type = true}},
    {"only-of-type", CSS_NTH,
     .nth = {.offset = 1, .from_start = true, .from_end = true, .of_type = true}},
    {"nth-child", CSS_NTH, .takes_argument = true, .nth = {.from_start = true}},
    {"nth-last-child", CSS_NTH, .takes_argument = true, .nth = {.from_end = true}},
    {"nth-of-type", CSS_NTH, .takes_argument = true, .nth = {.from_start = true, .of_type = true}},
    {"nth-last-of-type", CSS_NTH, .takes_argument = true,
     .nth = {.from_end = true, .of_type = true}},
    {"is", CSS_IS, .takes_argument = true},
    {"where", CSS_IS, .takes_argument = true},
    {"not", CSS_NOT, .takes_argument = true},
    {"has", CSS_HAS, .takes_argument = true},
    {"lang", CSS_LANG, .takes_argument = true},
    {"root", .kind = CSS_ROOT},
    {"scope", .kind = CSS_ROOT},
    {"empty", .kind = CSS_EMPTY},
    {"link", .kind = CSS_LINK},
    {"any-link", .kind = CSS_LINK},
    {"checked", .kind = CSS_CHECKED},
    {"disabled", .kind = CSS_DISABLED},
    {"enabled", .kind = CSS_ENABLED},
    {"active", .kind = CSS_NEVER},
    {"focus", .kind = CSS_NEVER},
    {"focus-visible", .kind = CSS_NEVER},
    {"focus-within", .kind = CSS_NEVER},
    {"hover", .kind = CSS_NEVER},
    {"target", .kind = CSS_NEVER},
    {"visited", .kind = CSS_NEVER},
};

static const struct pseudo_class *find_pseudo_class(const char *name) {
    for (size_t i = 0; i < COUNT_OF(pseudo_classes); i++)
        if (strcmp(pseudo_classes[i].name, name) == 0)
            return &pseudo_classes[i];
    return NULL;
}

/* Only the four oldest may be written with one colon. */
static bool is_pseudo_element(const char *name, bool has_two_colons) {
    static const char *const oldest[] = {"after", "before", "first-letter", "first-line"};
    static const char *const newer[] = {"backdrop", "cue",         "file-selector-button",
                                        "marker",   "placeholder", "selection"};
    return IS_AMONG(oldest, name) || (has_two_colons && IS_AMONG(newer, name));
}

/* For a pseudo-class that only jQuery or Scrapy has: what to write instead. Otherwise NULL. */
static const char *advice_on(const char *name) {
    static const char *const by_place[] = {"eq", "even", "first", "gt", "last", "lt", "nth", "odd"};
    static const char *const by_type[] = {"button", "checkbox", "file",  "header", "image",
                                          "input",  "password", "radio", "reset",  "submit"};
    if (strcmp(name, "contains") == 0)
        return "to match by text, use xpath: //a[contains(., 'text')]";
    if (strcmp(name, "text") == 0 || strcmp(name, "attr") == 0)
        return "select the element, and give the attribute's name separately";
    if (strcmp(name, "selected") == 0)
        return "use :checked";
    if (IS_AMONG(by_place, name))
        return "use :nth-child(), or xpath: (//a)[1]";
    if (IS_AMONG(by_type, name))
        return "use the element's name, or [type=...]";
    return NULL;
}

/* From "Case-sensitivity of selectors" in the HTML standard. */
static bool value_ignores_case(const char *attribute) {
    static const char *const names[] = {
        "accept",     "accept-charset", "align",     "alink",    "axis",     "bgcolor", "charset",
        "checked",    "clear",          "codetype",  "color",    "compact",  "declare", "defer",
        "dir",        "direction",      "disabled",  "enctype",  "face",     "frame",   "hreflang",
        "http-equiv", "lang",           "language",  "link",     "media",    "method",  "multiple",
        "nohref",     "noresize",       "noshade",   "nowrap",   "readonly", "rel",     "rev",
        "rules",      "scope",          "scrolling", "selected", "shape",    "target",  "text",
        "type",       "valign",         "valuetype", "vlink"};
    return IS_AMONG(names, attribute);
}

/* The grammar. */

struct parser {
    struct cursor *cursor;
    bool in_has;
    bool after_pseudo_element; /* which ends its selector */
};

static struct css_selector *parse_list(struct parser *parser, bool is_relative);

/* Takes "*|" or "|", which are the only prefixes that need no declaration. */
static bool take_namespace(struct css_test *test, struct cursor *cursor) {
    bool is_any = cursor_take(cursor, "*|");
    if (!is_any && !cursor_take(cursor, "|"))
        return false;
    test->in_any_namespace = is_any;
    return true;
}

static bool parse_name(struct css_test *test, struct cursor *cursor, const char *wanted) {
    const char *start = cursor->at;
    test->name = read_name(cursor, wanted);
    if (!test->name)
        return false;
    if (cursor->at[0] == '|' && cursor->at[1] != '=')
        return cursor_fail(cursor, start, "a namespace prefix cannot be used; write *| for it");
    test->name_length = strlen(test->name);
    test->lower_name = span_copy_lower(cursor->arena, span_of(test->name));
    return test->lower_name != NULL;
}

static bool parse_type(struct css_test *test, struct cursor *cursor) {
    test->kind = CSS_TYPE;
    test->in_any_namespace = true;
    bool has_namespace = take_namespace(test, cursor);
    if (cursor_take(cursor, "*"))
        return true;
    if (has_namespace || starts_name(cursor->at))
        return parse_name(test, cursor, "an element's name");
    return true;
}

static enum css_comparison take_comparison(struct cursor *cursor) {
    static const char *const symbols[] = {
        [CSS_EQUALS] = "=",       [CSS_HAS_WORD] = "~=",  [CSS_DASH_PREFIX] = "|=",
        [CSS_STARTS_WITH] = "^=", [CSS_ENDS_WITH] = "$=", [CSS_CONTAINS] = "*="};
    for (enum css_comparison each = CSS_EQUALS; each <= CSS_CONTAINS; each++)
        if (cursor_take(cursor, symbols[each]))
            return each;
    return CSS_PRESENT;
}

static bool parse_attribute_value(struct css_test *test, struct cursor *cursor) {
    skip_space(cursor);
    test->value = span_of(read_value(cursor));
    skip_space(cursor);
    if (take_word(cursor, "i"))
        test->value_case = CSS_ANY_CASE;
    else if (!take_word(cursor, "s") && value_ignores_case(test->lower_name))
        test->value_case = CSS_ANY_CASE_IN_HTML;
    skip_space(cursor);
    return !cursor->failed;
}

static bool parse_attribute(struct css_test *test, struct cursor *cursor) {
    const char *opening = cursor->at;
    test->kind = CSS_ATTRIBUTE;
    if (!cursor_open_bracket(cursor))
        return false;
    skip_space(cursor);
    take_namespace(test, cursor);
    if (!parse_name(test, cursor, "an attribute's name"))
        return false;
    skip_space(cursor);
    if (cursor_take(cursor, "!="))
        return cursor_fail(cursor, cursor->at - 2, "!= is not CSS; use :not([name=value])");
    test->comparison = take_comparison(cursor);
    if (test->comparison != CSS_PRESENT && !parse_attribute_value(test, cursor))
        return false;
    return cursor_close_bracket(cursor, opening);
}

static void parse_nth_argument(struct css_test *test, struct parser *parser) {
    if (!read_nth(&test->nth, parser->cursor))
        return;
    skip_space(parser->cursor);
    if (!test->nth.of_type && take_word(parser->cursor, "of"))
        test->arguments = parse_list(parser, false);
}

/* Chromium has neither the ranges nor the lists of Level 4. */
static void parse_language(struct css_test *test, struct cursor *cursor) {
    const char *start = cursor->at;
    const char *language = *start == '*' ? "*" : read_value(cursor);
    test->value = span_of(language);
    skip_space(cursor);
    if (language && (!*language || strchr(language, '*')))
        cursor_fail(cursor, start,
                    ":lang takes a language such as de-CH, and no wildcard or empty string; use "
                    "[lang$='-CH'] or [lang='']");
    else if (*cursor->at == ',')
        cursor_fail(cursor, cursor->at, ":lang takes one language; use :is(:lang(de), :lang(fr))");
}

static bool parse_argument(struct css_test *test, struct parser *parser) {
    struct cursor *cursor = parser->cursor;
    const char *opening = cursor->at;
    if (*opening != '(')
        return cursor_fail_expected(cursor, "'('");
    if (!cursor_open_bracket(cursor))
        return false;
    skip_space(cursor);
    if (test->kind == CSS_NTH) {
        parse_nth_argument(test, parser);
    } else if (test->kind == CSS_LANG) {
        parse_language(test, cursor);
    } else if (test->kind == CSS_HAS) {
        parser->in_has = true;
        test->arguments = parse_list(parser, true);
        parser->in_has = false;
    } else {
        test->arguments = parse_list(parser, false);
    }
    skip_space(cursor);
    return cursor_close_bracket(cursor, opening);
}

static bool refuse_pseudo(struct cursor *cursor, const char *start, const char *name) {
    struct span written = {start, (size_t)(cursor->at - start)};
    const char *advice = advice_on(name);
    if (advice)
        return cursor_fail(cursor, start, "%.*s is not CSS; %s", SPAN_ARGS(written), advice);
    return cursor_fail(cursor, start, "%.*s is not a known pseudo-class or pseudo-element",
                       SPAN_ARGS(written));
}

static bool parse_pseudo(struct css_test *test, struct parser *parser) {
    struct cursor *cursor = parser->cursor;
    const char *start = cursor->at++;
    bool has_two_colons = cursor_take(cursor, ":");
    const char *written = read_name(cursor, "the name of a pseudo-class");
    const char *name = written ? span_copy_lower(cursor->arena, span_of(written)) : NULL;
    if (!name)
        return false;
    if (is_pseudo_element(name, has_two_colons)) {
        if (cursor->depth > 0)
            return cursor_fail(cursor, start, "a pseudo-element is not allowed inside parentheses");
        test->kind = CSS_NEVER;
        parser->after_pseudo_element = true;
        return true;
    }
    const struct pseudo_class *known = has_two_colons ? NULL : find_pseudo_class(name);
    if (!known)
        return refuse_pseudo(cursor, start, name);
    if (known->kind == CSS_HAS && parser->in_has)
        return cursor_fail(cursor, start, ":has is not allowed inside :has");
    test->kind = known->kind;
    test->nth = known->nth;
    return !known->takes_argument || parse_argument(test, parser);
}

static bool parse_test(struct css_test *test, struct parser *parser) {
    struct cursor *cursor = parser->cursor;
    if (*cursor->at == '[')
        return parse_attribute(test, cursor);
    if (*cursor->at == ':')
        return parse_pseudo(test, parser);
    bool is_id = *cursor->at++ == '#';
    test->kind = is_id ? CSS_ID : CSS_CLASS;
    test->value = span_of(read_name(cursor, is_id ? "an id" : "a class name"));
    return !cursor->failed;
}

static bool parse_compound(struct css_compound *compound, struct parser *parser) {
    struct cursor *cursor = parser->cursor;
    const char *start = cursor->at;
    struct css_test *test = arena_alloc(cursor->arena, sizeof *test);
    if (!test || !parse_type(test, cursor))
        return false;
    compound->tests = test;
    skip_comments(cursor);
    while (*cursor->at && strchr("#.[:", *cursor->at) && !parser->after_pseudo_element) {
        test->next = arena_alloc(cursor->arena, sizeof *test);
        test = test->next;
        if (!test || !parse_test(test, parser))
            return false;
        skip_comments(cursor);
    }
    if (cursor->at == start)
        return cursor_fail_expected(cursor, "a selector");
    return true;
}

static enum css_combinator take_combinator(struct cursor *cursor) {
    enum css_combinator combinator = CSS_DESCENDANT;
    if (cursor_take(cursor, ">"))
        combinator = CSS_CHILD;
    else if (cursor_take(cursor, "+"))
        combinator = CSS_NEXT_SIBLING;
    else if (cursor_take(cursor, "~"))
        combinator = CSS_LATER_SIBLING;
    skip_space(cursor);
    return combinator;
}

/* Skips the space after a compound, and says whether a combinator follows. */
static bool has_more_compounds(struct parser *parser) {
    bool had_space = skip_space(parser->cursor);
    char next = *parser->cursor->at;
    if (!next || next == ',' || next == ')')
        return false;
    if (parser->after_pseudo_element)
        return cursor_fail(parser->cursor, parser->cursor->at,
                           "nothing may follow a pseudo-element");
    return had_space || strchr(">+~", next);
}

/* A relative selector may start with a combinator. */
static bool parse_selector(struct css_selector *selector, struct parser *parser, bool is_relative) {
    struct cursor *cursor = parser->cursor;
    skip_space(cursor);
    do {
        struct css_compound *compound = arena_alloc(cursor->arena, sizeof *compound);
        if (!compound)
            return false;
        if (selector->last || is_relative)
            compound->combinator = take_combinator(cursor);
        if (!parse_compound(compound, parser))
            return false;
        compound->previous = selector->last;
        if (selector->last)
            selector->last->next = compound;
        else
            selector->first = compound;
        selector->last = compound;
    } while (has_more_compounds(parser));
    parser->after_pseudo_element = false;
    return !cursor->failed;
}

/* The list comes out reversed, which changes no result. */
static struct css_selector *parse_list(struct parser *parser, bool is_relative) {
    struct css_selector *list = NULL;
    do {
        struct css_selector *selector = arena_alloc(parser->cursor->arena, sizeof *selector);
        if (!selector || !parse_selector(selector, parser, is_relative))
            return NULL;
        selector->next = list;
        list = selector;
    } while (cursor_take(parser->cursor, ","));
    return list;
}

const struct css_selector *css_parse(struct cursor *cursor) {
    struct parser parser = {.cursor = cursor};
    const struct css_selector *list = parse_list(&parser, false);
    if (*cursor->at)
        cursor_fail_expected(cursor, "a combinator, a comma or the end");
    return list;
}
