#include "server/web/select/xpath/tokens.h"

#define DIGITS "0123456789"

static const char *const axis_names[] = {
    [AXIS_ANCESTOR] = "ancestor",
    [AXIS_ANCESTOR_OR_SELF] = "ancestor-or-self",
    [AXIS_ATTRIBUTE] = "attribute",
    [AXIS_CHILD] = "child",
    [AXIS_DESCENDANT] = "descendant",
    [AXIS_DESCENDANT_OR_SELF] = "descendant-or-self",
    [AXIS_FOLLOWING] = "following",
    [AXIS_FOLLOWING_SIBLING] = "following-sibling",
    [AXIS_NAMESPACE] = "namespace",
    [AXIS_PARENT] = "parent",
    [AXIS_PRECEDING] = "preceding",
    [AXIS_PRECEDING_SIBLING] = "preceding-sibling",
    [AXIS_SELF] = "self",
};

static const struct kind_test {
    const char *name;
    struct node_test test;
} kind_tests[] = {
    {"node", {.any_kind = true}},
    {"text", {.kind = NODE_TEXT}},
    {"comment", {.kind = NODE_COMMENT}},
    {"processing-instruction", {.kind = NODE_INSTRUCTION}},
};

static const char *past_space(const char *at) {
    while (ascii_is_space(*at))
        at++;
    return at;
}

static bool is_name_start(char c) {
    return ascii_is_letter(c) || c == '_' || (unsigned char)c >= 0x80;
}

/* The name, without a colon, that starts here. It may be empty. */
static struct span name_at(const char *at) {
    const char *end = at;
    if (is_name_start(*at))
        while (is_name_start(*end) || ascii_is_digit(*end) || *end == '-' || *end == '.')
            end++;
    return (struct span){at, (size_t)(end - at)};
}

void xpath_skip_space(struct cursor *cursor) { cursor->at = past_space(cursor->at); }

bool xpath_take(struct cursor *cursor, const char *symbol) {
    if (is_name_start(*symbol) && !span_is_exactly(name_at(cursor->at), symbol))
        return false;
    if (!cursor_take(cursor, symbol))
        return false;
    xpath_skip_space(cursor);
    return true;
}

bool xpath_open(struct cursor *cursor) {
    if (!cursor_open_bracket(cursor))
        return false;
    xpath_skip_space(cursor);
    return true;
}

bool xpath_close(struct cursor *cursor, const char *opening) {
    if (!cursor_close_bracket(cursor, opening))
        return false;
    xpath_skip_space(cursor);
    return true;
}

static bool is_quote(char c) { return c == '"' || c == '\''; }

bool xpath_starts_constant(const char *at) {
    return is_quote(at[0]) || ascii_is_digit(at[0]) || (at[0] == '.' && ascii_is_digit(at[1]));
}

bool xpath_read_constant(struct value *out, struct cursor *cursor) {
    const char *start = cursor->at;
    if (is_quote(*start)) {
        const char *end = strchr(start + 1, *start);
        if (!end)
            return cursor_fail(cursor, start, "this string is never closed");
        *out = value_of_text((struct span){start + 1, (size_t)(end - start - 1)});
        cursor->at = end + 1;
    } else {
        cursor->at += strspn(cursor->at, DIGITS);
        if (cursor_take(cursor, "."))
            cursor->at += strspn(cursor->at, DIGITS);
        struct span digits = {start, (size_t)(cursor->at - start)};
        *out = value_of_number(value_parse_number(digits));
    }
    xpath_skip_space(cursor);
    return true;
}

static const struct kind_test *find_kind_test(struct span name) {
    for (size_t i = 0; i < COUNT_OF(kind_tests); i++)
        if (span_is_exactly(name, kind_tests[i].name))
            return &kind_tests[i];
    return NULL;
}

struct span xpath_called_name(const char *at) {
    struct span name = name_at(at);
    if (name.length > 0 && at[name.length] == ':' && is_name_start(at[name.length + 1]))
        name.length += 1 + name_at(at + name.length + 1).length;
    if (*past_space(at + name.length) != '(' || find_kind_test(name))
        name.length = 0;
    return name;
}

bool xpath_starts_step(const char *at) {
    return is_name_start(*at) || *at == '*' || *at == '@' || *at == '.';
}

static bool read_axis(enum axis *out, struct cursor *cursor) {
    struct span name = name_at(cursor->at);
    if (name.length == 0 || strncmp(past_space(name.start + name.length), "::", 2) != 0) {
        *out = xpath_take(cursor, "@") ? AXIS_ATTRIBUTE : AXIS_CHILD;
        return true;
    }
    for (enum axis axis = 0; axis < COUNT_OF(axis_names); axis++) {
        if (xpath_take(cursor, axis_names[axis])) {
            *out = axis;
            return xpath_take(cursor, "::");
        }
    }
    return cursor_fail(cursor, name.start, "%.*s is not an axis", SPAN_ARGS(name));
}

static bool set_name(struct node_test *test, struct span name, struct cursor *cursor) {
    test->name = cursor_copy(cursor, name);
    test->lower_name = cursor_copy_lower(cursor, name);
    test->name_length = name.length;
    return !cursor->failed;
}

static bool read_kind_test(struct node_test *test, struct span name, struct cursor *cursor) {
    const struct kind_test *known = find_kind_test(name);
    if (!known)
        return cursor_fail(cursor, name.start, "%.*s() cannot be a step of a path in XPath 1.0",
                           SPAN_ARGS(name));
    *test = known->test;
    xpath_take(cursor, known->name);
    const char *opening = cursor->at;
    if (!xpath_open(cursor))
        return false;
    struct value target = {0};
    bool has_target = test->kind == NODE_INSTRUCTION && is_quote(*cursor->at);
    if (has_target && xpath_read_constant(&target, cursor))
        set_name(test, target.text, cursor);
    return xpath_close(cursor, opening);
}

static bool read_prefix(struct node_test *test, struct xpath *xpath, struct cursor *cursor) {
    struct span name = name_at(cursor->at);
    if (name.length == 0 || name.start[name.length] != ':')
        return true;
    struct xpath_prefix *prefix = cursor_alloc(cursor, sizeof *prefix);
    if (!prefix)
        return false;
    *prefix = (struct xpath_prefix){xpath->prefixes, name, xpath->prefix_count++};
    xpath->prefixes = prefix;
    test->prefix = prefix;
    cursor->at += name.length + 1;
    return true;
}

static bool read_name_test(struct node_test *test, struct xpath *xpath, struct cursor *cursor) {
    if (!read_prefix(test, xpath, cursor))
        return false;
    if (xpath_take(cursor, "*"))
        return true;
    struct span name = name_at(cursor->at);
    if (name.length == 0)
        return cursor_fail_expected(cursor, "a name, * or a test such as text()");
    cursor->at = past_space(name.start + name.length);
    return set_name(test, name, cursor);
}

bool xpath_read_step(struct step *out, struct xpath *xpath, struct cursor *cursor) {
    bool is_parent = xpath_take(cursor, "..");
    if (is_parent || xpath_take(cursor, ".")) {
        out->axis = is_parent ? AXIS_PARENT : AXIS_SELF;
        out->test.any_kind = true;
        if (*cursor->at == '[')
            return cursor_fail(cursor, cursor->at, "a predicate cannot follow a dot; write %s::*",
                               axis_names[out->axis]);
        return true;
    }
    if (!read_axis(&out->axis, cursor))
        return false;
    struct span name = name_at(cursor->at);
    if (name.length > 0 && *past_space(name.start + name.length) == '(')
        return read_kind_test(&out->test, name, cursor);
    out->test.kind = out->axis == AXIS_ATTRIBUTE ? NODE_ATTRIBUTE : NODE_ELEMENT;
    return read_name_test(&out->test, xpath, cursor);
}
