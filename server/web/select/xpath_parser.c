/* Each reader skips the white space after what it takes, and gives NULL or false once it has failed
 * the cursor, or its arena. */
#include "server/web/select/xpath.h"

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

/* The name, without a colon, that starts here. It may be empty. */
static struct span name_at(const char *at) {
    const char *end = at;
    if (cursor_is_name_start(*at))
        while (cursor_is_name_start(*end) || ascii_is_digit(*end) || *end == '-' || *end == '.')
            end++;
    return (struct span){at, (size_t)(end - at)};
}

/* Moves past `symbol` if it comes next. A word must be whole. */
static bool take(struct cursor *cursor, const char *symbol) {
    if (cursor_is_name_start(*symbol) && !span_is_exactly(name_at(cursor->at), symbol))
        return false;
    if (!cursor_take(cursor, symbol))
        return false;
    cursor->at = past_space(cursor->at);
    return true;
}

static bool open_bracket(struct cursor *cursor) {
    bool ok = cursor_open_bracket(cursor);
    cursor->at = past_space(cursor->at);
    return ok;
}

static bool close_bracket(struct cursor *cursor, const char *opening) {
    bool ok = cursor_close_bracket(cursor, opening);
    cursor->at = past_space(cursor->at);
    return ok;
}

static bool is_quote(char c) { return c == '"' || c == '\''; }

static bool starts_constant(const char *at) {
    return is_quote(at[0]) || ascii_is_digit(at[0]) || (at[0] == '.' && ascii_is_digit(at[1]));
}

/* A number or a quoted string. */
static bool read_constant(struct value *out, struct cursor *cursor) {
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
    cursor->at = past_space(cursor->at);
    return true;
}

static const struct kind_test *find_kind_test(struct span name) {
    for (size_t i = 0; i < COUNT_OF(kind_tests); i++)
        if (span_is_exactly(name, kind_tests[i].name))
            return &kind_tests[i];
    return NULL;
}

/* The name of the function that is called here; empty if this is no call. */
static struct span called_name(const char *at) {
    struct span name = name_at(at);
    if (name.length > 0 && at[name.length] == ':' && cursor_is_name_start(at[name.length + 1]))
        name.length += 1 + name_at(at + name.length + 1).length;
    if (*past_space(at + name.length) != '(' || find_kind_test(name))
        name.length = 0;
    return name;
}

static bool starts_step(const char *at) {
    return cursor_is_name_start(*at) || *at == '*' || *at == '@' || *at == '.';
}

static bool read_axis(enum axis *out, struct cursor *cursor) {
    struct span name = name_at(cursor->at);
    if (name.length == 0 || strncmp(past_space(name.start + name.length), "::", 2) != 0) {
        *out = take(cursor, "@") ? AXIS_ATTRIBUTE : AXIS_CHILD;
        return true;
    }
    for (enum axis axis = 0; axis < COUNT_OF(axis_names); axis++) {
        if (take(cursor, axis_names[axis])) {
            *out = axis;
            return take(cursor, "::");
        }
    }
    if (span_is_exactly(name, "namespace"))
        return cursor_fail(cursor, name.start,
                           "the namespace axis is not supported; use namespace-uri()");
    return cursor_fail(cursor, name.start, "%.*s is not an axis", SPAN_ARGS(name));
}

static void set_name(struct node_test *test, struct span name, struct cursor *cursor) {
    test->name = span_copy(cursor->arena, name);
    test->lower_name = span_copy_lower(cursor->arena, name);
    test->name_length = name.length;
}

static bool read_kind_test(struct node_test *test, struct span name, struct cursor *cursor) {
    const struct kind_test *known = find_kind_test(name);
    if (!known)
        return cursor_fail(cursor, name.start, "%.*s() cannot be a step of a path in XPath 1.0",
                           SPAN_ARGS(name));
    *test = known->test;
    take(cursor, known->name);
    const char *opening = cursor->at;
    if (!open_bracket(cursor))
        return false;
    struct value target = {0};
    bool has_target = test->kind == NODE_INSTRUCTION && is_quote(*cursor->at);
    if (has_target && read_constant(&target, cursor))
        set_name(test, target.text, cursor);
    return close_bracket(cursor, opening);
}

static bool read_prefix(struct node_test *test, struct xpath *xpath, struct cursor *cursor) {
    struct span name = name_at(cursor->at);
    if (name.length == 0 || name.start[name.length] != ':')
        return true;
    struct xpath_prefix *prefix = arena_alloc(cursor->arena, sizeof *prefix);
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
    if (take(cursor, "*"))
        return true;
    struct span name = name_at(cursor->at);
    if (name.length == 0)
        return cursor_fail_expected(cursor, "a name, * or a test such as text()");
    cursor->at = past_space(name.start + name.length);
    set_name(test, name, cursor);
    return true;
}

/* The axis and the node test. A prefix is added to those of `xpath`. */
static bool read_step(struct xpath_step *out, struct xpath *xpath, struct cursor *cursor) {
    bool is_parent = take(cursor, "..");
    if (is_parent || take(cursor, ".")) {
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

/* What a predicate depends on, which tells the evaluation what it can leave out. */

enum { USES_NODE = 1, USES_PARENT = 2, USES_POSITION = 4, USES_SIZE = 8 };

static bool calls(const struct expression *expression, const char *name) {
    return expression->kind == EXPRESSION_CALL && strcmp(expression->function->name, name) == 0;
}

/* The parts of the focus. The expression's own predicates have another focus, and do not count. */
static int focus_used(const struct expression *expression) {
    if (expression->kind == EXPRESSION_CONTEXT || calls(expression, "lang"))
        return USES_NODE | (expression->operands ? focus_used(expression->operands) : 0);
    if (expression->steps && expression->steps->axis == AXIS_PARENT &&
        expression->operands->kind == EXPRESSION_CONTEXT && !expression->predicates)
        return USES_PARENT;
    int used = calls(expression, "position") ? USES_POSITION : 0;
    used |= calls(expression, "last") ? USES_SIZE : 0;
    for (const struct expression *each = expression->operands; each; each = each->next)
        used |= focus_used(each);
    return used;
}

/* Gives a cache to each largest part that uses nothing of the focus, or only its parent. */
static void assign_caches(struct expression *expression, int used_around, struct xpath *xpath) {
    int used = focus_used(expression);
    expression->uses_parent = used == USES_PARENT;
    if (used != used_around && (!used || used == USES_PARENT) &&
        expression->kind != EXPRESSION_CONSTANT)
        expression->cache = ++xpath->cache_count;
    for (struct expression *each = expression->operands; each; each = each->next)
        assign_caches(each, used, xpath);
}

/* The second operand, if this is a call of `name`, an operator and one operand more; or NULL. */
static const struct expression *after_call(const struct expression *chain, const char *name) {
    bool fits = chain->kind == EXPRESSION_CHAIN && calls(chain->operands, name) &&
                !chain->operands->next->next;
    return fits ? chain->operands->next : NULL;
}

static bool is_small_number(const struct expression *expression) {
    return expression->kind == EXPRESSION_CONSTANT && expression->type == VALUE_NUMBER &&
           expression->constant.number < MAX_PAGE_NODES;
}

/* Of "position() relation bound". */
static struct reach reach_of_bound(enum xpath_operator relation, const struct expression *bound) {
    bool is_upper = relation == XPATH_EQUAL || relation == XPATH_LESS || relation == XPATH_AT_MOST;
    bool is_lower =
        relation == XPATH_EQUAL || relation == XPATH_GREATER || relation == XPATH_AT_LEAST;
    const struct expression *offset = after_call(bound, "last");
    if (is_upper && is_small_number(bound))
        return (struct reach){(size_t)bound->constant.number, false};
    if (is_lower && calls(bound, "last"))
        return (struct reach){1, true};
    if (is_lower && offset && offset->joined_by == XPATH_MINUS && is_small_number(offset))
        return (struct reach){(size_t)offset->constant.number + 1, true};
    return (struct reach){ALL_NODES, false};
}

/* A predicate gives the same nodes from its reach as from the whole axis. */
static struct reach reach_of(const struct expression *predicate) {
    const struct expression *bound = after_call(predicate, "position");
    if (predicate->type == VALUE_NUMBER)
        return reach_of_bound(XPATH_EQUAL, predicate);
    if (bound)
        return reach_of_bound(bound->joined_by, bound);
    if (predicate->kind == EXPRESSION_CHAIN && predicate->operands->next->joined_by == XPATH_AND &&
        !(focus_used(predicate) & USES_SIZE))
        for (const struct expression *each = predicate->operands; each; each = each->next)
            if (each->type == VALUE_BOOLEAN && reach_of(each).count != ALL_NODES)
                return reach_of(each);
    return (struct reach){ALL_NODES, false};
}

static void plan_step(struct xpath_step *step, struct xpath *xpath) {
    const struct expression *each = step->predicates;
    while (each && each->type != VALUE_NUMBER && !(focus_used(each) & (USES_POSITION | USES_SIZE)))
        each = each->next;
    step->positional = each;
    if (each)
        step->reach = reach_of(each);
    if (axis_is_sideways(step->axis))
        step->cache = ++xpath->cache_count;
    else if (step->reach.from_far_end)
        step->reach = (struct reach){ALL_NODES, false};
}

/* Expressions. */

struct parser {
    struct cursor *cursor;
    struct xpath *xpath;
};

static const char *const operator_symbols[] = {
    [XPATH_OR] = "or",      [XPATH_AND] = "and", [XPATH_EQUAL] = "=",     [XPATH_UNEQUAL] = "!=",
    [XPATH_AT_MOST] = "<=", [XPATH_LESS] = "<",  [XPATH_AT_LEAST] = ">=", [XPATH_GREATER] = ">",
    [XPATH_PLUS] = "+",     [XPATH_MINUS] = "-", [XPATH_TIMES] = "*",     [XPATH_DIV] = "div",
    [XPATH_MOD] = "mod",    [XPATH_UNION] = "|"};

/* Operators of one precedence, from the loosest to the tightest. */
static const struct level {
    enum xpath_operator first, last;
    enum value_type result;
} levels[] = {
    {XPATH_OR, XPATH_OR, VALUE_BOOLEAN},         {XPATH_AND, XPATH_AND, VALUE_BOOLEAN},
    {XPATH_EQUAL, XPATH_UNEQUAL, VALUE_BOOLEAN}, {XPATH_AT_MOST, XPATH_GREATER, VALUE_BOOLEAN},
    {XPATH_PLUS, XPATH_MINUS, VALUE_NUMBER},     {XPATH_TIMES, XPATH_MOD, VALUE_NUMBER},
    {XPATH_UNION, XPATH_UNION, VALUE_NODES},
};

static struct expression *parse_chain(struct parser *parser, const struct level *level);

static struct expression *make(struct parser *parser, enum expression_kind kind,
                               enum value_type type, struct expression *operands) {
    struct expression *expression = arena_alloc(parser->cursor->arena, sizeof *expression);
    if (expression)
        *expression = (struct expression){.kind = kind, .type = type, .operands = operands};
    return expression;
}

static bool require_nodes(struct parser *parser, const struct expression *expression,
                          const char *place) {
    if (expression->type == VALUE_NODES)
        return true;
    return cursor_fail(parser->cursor, place,
                       "this expression must give nodes, but gives a string, number or boolean");
}

static struct expression *parse_bracketed(struct parser *parser) {
    const char *opening = parser->cursor->at;
    struct expression *inner = open_bracket(parser->cursor) ? parse_chain(parser, levels) : NULL;
    return inner && close_bracket(parser->cursor, opening) ? inner : NULL;
}

static bool parse_predicates(struct expression **out, struct parser *parser) {
    for (; *parser->cursor->at == '['; out = &(*out)->next) {
        *out = parse_bracketed(parser);
        if (!*out)
            return false;
        assign_caches(*out, USES_NODE, parser->xpath);
    }
    return true;
}

static bool parse_arguments(struct expression *call, struct parser *parser) {
    struct cursor *cursor = parser->cursor;
    const char *opening = cursor->at;
    if (!open_bracket(cursor))
        return false;
    bool needs_nodes = call->function->first == VALUE_NODES && call->type != VALUE_NODES;
    bool has_more = *cursor->at && *cursor->at != ')';
    for (struct expression **last = &call->operands; has_more; last = &(*last)->next) {
        const char *start = cursor->at;
        *last = parse_chain(parser, levels);
        call->operand_count++;
        bool is_surplus = call->operand_count > call->function->most;
        if (!*last || (needs_nodes && !is_surplus && !require_nodes(parser, *last, start)))
            return false;
        has_more = take(cursor, ",");
    }
    return close_bracket(cursor, opening);
}

static struct expression *parse_call(struct parser *parser, struct span name) {
    struct cursor *cursor = parser->cursor;
    const struct xpath_function *function = xpath_find_function(name);
    if (!function) {
        cursor_fail(cursor, name.start, "%.*s() is not a function of XPath 1.0", SPAN_ARGS(name));
        return NULL;
    }
    struct expression *call = make(parser, EXPRESSION_CALL, function->result, NULL);
    if (!call)
        return NULL;
    call->function = function;
    take(cursor, function->name);
    if (!parse_arguments(call, parser))
        return NULL;
    if (call->operand_count < function->fewest || call->operand_count > function->most) {
        cursor_fail(cursor, name.start, "%s() is given too %s arguments", function->name,
                    call->operand_count < function->fewest ? "few" : "many");
    } else if (call->operand_count == 0 && function->most == 1) {
        call->operands = make(parser, EXPRESSION_CONTEXT, VALUE_NODES, NULL);
        call->operand_count = 1;
    }
    return cursor->failed ? NULL : call;
}

/* Reads one step into *last. After "//" that may take two. Gives the final one. */
static struct xpath_step *parse_step(struct xpath_step **last, struct parser *parser,
                                     bool at_any_depth) {
    struct xpath_step *step = arena_alloc(parser->cursor->arena, sizeof *step);
    if (!step || !read_step(step, parser->xpath, parser->cursor) ||
        !parse_predicates(&step->predicates, parser))
        return NULL;
    plan_step(step, parser->xpath);
    *last = step;
    if (!at_any_depth)
        return step;
    if (step->axis == AXIS_CHILD && !step->positional) { /* the same, and faster */
        step->axis = AXIS_DESCENDANT;
        return step;
    }
    *last = arena_alloc(parser->cursor->arena, sizeof *step);
    if (!*last)
        return NULL;
    **last =
        (struct xpath_step){.next = step, .axis = AXIS_DESCENDANT_OR_SELF, .test.any_kind = true};
    return step;
}

/* Steps with slashes between them, and perhaps before them. */
static bool parse_steps(struct xpath_step **last, struct parser *parser) {
    do {
        bool at_any_depth = take(parser->cursor, "//");
        if (!at_any_depth)
            take(parser->cursor, "/");
        struct xpath_step *step = parse_step(last, parser, at_any_depth);
        if (!step)
            return false;
        last = &step->next;
    } while (*parser->cursor->at == '/');
    return true;
}

static struct expression *parse_location(struct parser *parser) {
    struct cursor *cursor = parser->cursor;
    bool is_absolute = *cursor->at == '/';
    struct expression *origin =
        make(parser, is_absolute ? EXPRESSION_ROOT : EXPRESSION_CONTEXT, VALUE_NODES, NULL);
    if (is_absolute && cursor->at[1] != '/') {
        take(cursor, "/");
        if (!starts_step(cursor->at))
            return origin;
    }
    struct expression *path = origin ? make(parser, EXPRESSION_PATH, VALUE_NODES, origin) : NULL;
    return path && parse_steps(&path->steps, parser) ? path : NULL;
}

static struct expression *parse_constant(struct parser *parser) {
    struct value value;
    if (!read_constant(&value, parser->cursor))
        return NULL;
    struct expression *constant = make(parser, EXPRESSION_CONSTANT, value.type, NULL);
    if (constant)
        constant->constant = value;
    return constant;
}

/* Any predicates and steps after an expression that began at `start`. */
static struct expression *parse_filter(struct parser *parser, struct expression *origin,
                                       const char *start) {
    struct cursor *cursor = parser->cursor;
    if (!origin || (*cursor->at != '[' && *cursor->at != '/'))
        return origin;
    struct expression *path = make(parser, EXPRESSION_PATH, VALUE_NODES, origin);
    if (!path || !require_nodes(parser, origin, start) ||
        !parse_predicates(&path->predicates, parser))
        return NULL;
    if (*cursor->at == '/' && !parse_steps(&path->steps, parser))
        return NULL;
    return path;
}

static struct expression *parse_term(struct parser *parser) {
    const char *start = parser->cursor->at;
    struct span called = called_name(start);
    if (called.length > 0)
        return parse_filter(parser, parse_call(parser, called), start);
    if (*start == '(')
        return parse_filter(parser, parse_bracketed(parser), start);
    if (starts_constant(start))
        return parse_filter(parser, parse_constant(parser), start);
    if (*start == '/' || starts_step(start))
        return parse_location(parser);
    if (*start == '$')
        cursor_fail(parser->cursor, start, "variables are not supported; write the value itself");
    else
        cursor_fail_expected(parser->cursor, "an expression");
    return NULL;
}

/* Any number of minus signs comes to one or two, since two still make a number. */
static struct expression *parse_negated(struct parser *parser, const struct level *level) {
    int signs = 0;
    while (take(parser->cursor, "-"))
        signs = signs == 1 ? 2 : 1;
    struct expression *expression = parse_chain(parser, level);
    for (; expression && signs > 0; signs--)
        expression = make(parser, EXPRESSION_NEGATION, VALUE_NUMBER, expression);
    return expression;
}

static struct expression *parse_operand(struct parser *parser, const struct level *level) {
    if (level->first == XPATH_UNION)
        return parse_term(parser);
    if (level->first == XPATH_TIMES)
        return parse_negated(parser, level + 1);
    return parse_chain(parser, level + 1);
}

static bool take_operator(enum xpath_operator *out, struct cursor *cursor,
                          const struct level *level) {
    for (*out = level->first; *out <= level->last; (*out)++)
        if (take(cursor, operator_symbols[*out]))
            return true;
    return false;
}

static struct expression *parse_chain(struct parser *parser, const struct level *level) {
    const char *start = parser->cursor->at;
    struct expression *first = parse_operand(parser, level);
    struct expression *last = first;
    enum xpath_operator joint;
    while (last && take_operator(&joint, parser->cursor, level)) {
        const char *next_start = parser->cursor->at;
        struct expression *next = parse_operand(parser, level);
        if (!next)
            return NULL;
        if (joint == XPATH_UNION &&
            !(require_nodes(parser, first, start) && require_nodes(parser, next, next_start)))
            return NULL;
        next->joined_by = joint;
        last->next = next;
        last = next;
    }
    return last == first ? first : make(parser, EXPRESSION_CHAIN, level->result, first);
}

const struct xpath *xpath_parse(struct cursor *cursor) {
    struct xpath *xpath = arena_alloc(cursor->arena, sizeof *xpath);
    if (!xpath)
        return NULL;
    xpath->text = cursor->text;
    cursor->at = past_space(cursor->at);
    xpath->expression = parse_chain(&(struct parser){.cursor = cursor, .xpath = xpath}, levels);
    if (*cursor->at)
        cursor_fail_expected(cursor, "an operator or the end");
    return xpath;
}
