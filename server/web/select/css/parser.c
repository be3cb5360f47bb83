#include "server/web/select/css/css.h"
#include "server/web/select/css/names.h"
#include "server/web/select/css/tokens.h"

struct parser {
    struct cursor *cursor;
    bool in_has;
    bool after_pseudo_element; /* which ends its selector */
};

static struct css_selector *parse_list(struct parser *parser, bool is_relative);

/* Takes "*|" or "|", which are the only prefixes that need no declaration. */
static bool take_namespace(struct css_test *test, struct cursor *cursor) {
    if (cursor_take(cursor, "*|"))
        test->in_any_namespace = true;
    else if (cursor_take(cursor, "|"))
        test->in_any_namespace = false;
    else
        return false;
    return true;
}

static bool parse_name(struct css_test *test, struct cursor *cursor, const char *wanted) {
    const char *start = cursor->at;
    test->name = css_read_name(cursor, wanted);
    if (!test->name)
        return false;
    if (cursor->at[0] == '|' && cursor->at[1] != '=')
        return cursor_fail(cursor, start, "a namespace prefix cannot be used; write *| for it");
    test->name_length = strlen(test->name);
    test->lower_name = cursor_copy_lower(cursor, span_of(test->name));
    return test->lower_name != NULL;
}

static bool parse_type(struct css_test *test, struct cursor *cursor) {
    test->kind = CSS_TYPE;
    test->in_any_namespace = true;
    bool has_namespace = take_namespace(test, cursor);
    if (cursor_take(cursor, "*"))
        return true;
    if (has_namespace || css_starts_name(cursor->at))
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
    css_skip_space(cursor);
    test->value = span_of(css_read_value(cursor));
    css_skip_space(cursor);
    if (css_take_word(cursor, "i"))
        test->value_case = CSS_ANY_CASE;
    else if (!css_take_word(cursor, "s") && css_value_ignores_case(test->lower_name))
        test->value_case = CSS_ANY_CASE_IN_HTML;
    css_skip_space(cursor);
    return !cursor->failed;
}

static bool parse_attribute(struct css_test *test, struct cursor *cursor) {
    const char *opening = cursor->at;
    test->kind = CSS_ATTRIBUTE;
    if (!cursor_open_bracket(cursor))
        return false;
    css_skip_space(cursor);
    take_namespace(test, cursor);
    if (!parse_name(test, cursor, "an attribute's name"))
        return false;
    css_skip_space(cursor);
    if (cursor_take(cursor, "!="))
        return cursor_fail(cursor, cursor->at - 2, "!= is not CSS; use :not([name=value])");
    test->comparison = take_comparison(cursor);
    if (test->comparison != CSS_PRESENT && !parse_attribute_value(test, cursor))
        return false;
    return cursor_close_bracket(cursor, opening);
}

static void parse_nth_argument(struct css_test *test, struct parser *parser) {
    if (!css_read_nth(&test->nth, parser->cursor))
        return;
    css_skip_space(parser->cursor);
    if (!test->nth.of_type && css_take_word(parser->cursor, "of"))
        test->arguments = parse_list(parser, false);
}

static bool parse_argument(struct css_test *test, struct parser *parser) {
    struct cursor *cursor = parser->cursor;
    const char *opening = cursor->at;
    if (*opening != '(')
        return cursor_fail_expected(cursor, "'('");
    if (!cursor_open_bracket(cursor))
        return false;
    css_skip_space(cursor);
    if (test->kind == CSS_NTH) {
        parse_nth_argument(test, parser);
    } else if (test->kind == CSS_LANG) {
        test->value = span_of(css_read_value(cursor));
    } else if (test->kind == CSS_HAS) {
        parser->in_has = true;
        test->arguments = parse_list(parser, true);
        parser->in_has = false;
    } else {
        test->arguments = parse_list(parser, false);
    }
    css_skip_space(cursor);
    return cursor_close_bracket(cursor, opening);
}

static bool refuse_pseudo(struct cursor *cursor, const char *start, const char *name) {
    struct span written = {start, (size_t)(cursor->at - start)};
    const char *advice = css_advice_on(name);
    if (advice)
        return cursor_fail(cursor, start, "%.*s is not CSS; %s", SPAN_ARGS(written), advice);
    return cursor_fail(cursor, start, "%.*s is not a known pseudo-class or pseudo-element",
                       SPAN_ARGS(written));
}

static bool parse_pseudo(struct css_test *test, struct parser *parser) {
    struct cursor *cursor = parser->cursor;
    const char *start = cursor->at++;
    bool has_two_colons = cursor_take(cursor, ":");
    const char *written = css_read_name(cursor, "the name of a pseudo-class");
    const char *name = written ? cursor_copy_lower(cursor, span_of(written)) : NULL;
    if (!name)
        return false;
    if (css_is_pseudo_element(name, has_two_colons)) {
        if (cursor->depth > 0)
            return cursor_fail(cursor, start, "a pseudo-element cannot stand in brackets");
        test->kind = CSS_NEVER;
        parser->after_pseudo_element = true;
        return true;
    }
    const struct css_pseudo_class *known = has_two_colons ? NULL : css_find_pseudo_class(name);
    if (!known)
        return refuse_pseudo(cursor, start, name);
    if (known->kind == CSS_HAS && parser->in_has)
        return cursor_fail(cursor, start, ":has cannot stand within :has");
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
    test->value = span_of(css_read_name(cursor, is_id ? "an id" : "a class name"));
    return !cursor->failed;
}

static bool parse_compound(struct css_compound *compound, struct parser *parser) {
    struct cursor *cursor = parser->cursor;
    const char *start = cursor->at;
    struct css_test *test = cursor_alloc(cursor, sizeof *test);
    if (!test || !parse_type(test, cursor))
        return false;
    compound->tests = test;
    css_skip_comments(cursor);
    while (*cursor->at && strchr("#.[:", *cursor->at) && !parser->after_pseudo_element) {
        test->next = cursor_alloc(cursor, sizeof *test);
        test = test->next;
        if (!test || !parse_test(test, parser))
            return false;
        css_skip_comments(cursor);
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
    css_skip_space(cursor);
    return combinator;
}

/* Skips the space after a compound, and says whether a combinator follows. */
static bool has_more_compounds(struct parser *parser) {
    bool had_space = css_skip_space(parser->cursor);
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
    css_skip_space(cursor);
    do {
        struct css_compound *compound = cursor_alloc(cursor, sizeof *compound);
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
        struct css_selector *selector = cursor_alloc(parser->cursor, sizeof *selector);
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
    return cursor->failed ? NULL : list;
}
