/* Each function here gives NULL or false once it has failed the cursor. */
#include "server/web/select/xpath/functions.h"
#include "server/web/select/xpath/tokens.h"
#include "server/web/select/xpath/xpath.h"

struct parser {
    struct cursor *cursor;
    struct xpath *xpath;
    bool counts_places; /* the predicates being read have called position() or last() */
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
    struct expression *expression = cursor_alloc(parser->cursor, sizeof *expression);
    if (expression)
        *expression = (struct expression){.kind = kind, .type = type, .operands = operands};
    return expression;
}

static bool require_nodes(struct parser *parser, const struct expression *expression,
                          const char *place) {
    if (expression->type == VALUE_NODES)
        return true;
    return cursor_fail(parser->cursor, place, "this must give nodes, but gives a plain value");
}

static struct expression *parse_bracketed(struct parser *parser) {
    const char *opening = parser->cursor->at;
    struct expression *inner = xpath_open(parser->cursor) ? parse_chain(parser, levels) : NULL;
    return inner && xpath_close(parser->cursor, opening) ? inner : NULL;
}

static bool parse_predicates(struct expression **out, bool *counts_places, struct parser *parser) {
    bool outer = parser->counts_places;
    parser->counts_places = false;
    for (; *parser->cursor->at == '['; out = &(*out)->next) {
        *out = parse_bracketed(parser);
        if (!*out)
            return false;
        parser->counts_places |= (*out)->type == VALUE_NUMBER;
    }
    *counts_places = parser->counts_places;
    parser->counts_places = outer;
    return true;
}

static bool parse_arguments(struct expression *call, struct parser *parser) {
    struct cursor *cursor = parser->cursor;
    const char *opening = cursor->at;
    if (!xpath_open(cursor))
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
        has_more = xpath_take(cursor, ",");
    }
    return xpath_close(cursor, opening);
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
    xpath_take(cursor, function->name);
    if (!parse_arguments(call, parser))
        return NULL;
    if (call->operand_count < function->fewest || call->operand_count > function->most) {
        cursor_fail(cursor, name.start, "%s() is given too %s arguments", function->name,
                    call->operand_count < function->fewest ? "few" : "many");
    } else if (call->operand_count == 0 && function->most == 1) {
        call->operands = make(parser, EXPRESSION_CONTEXT, VALUE_NODES, NULL);
        call->operand_count = 1;
    }
    parser->counts_places |= span_is(name, "position") || span_is(name, "last");
    return cursor->failed ? NULL : call;
}

/* Reads one step into *last. After "//" that may take two. Gives the final one. */
static struct step *parse_step(struct step **last, struct parser *parser, bool at_any_depth) {
    struct step *step = cursor_alloc(parser->cursor, sizeof *step);
    if (!step || !xpath_read_step(step, parser->xpath, parser->cursor) ||
        !parse_predicates(&step->predicates, &step->counts_places, parser))
        return NULL;
    *last = step;
    if (!at_any_depth)
        return step;
    if (step->axis == AXIS_CHILD && !step->counts_places) { /* the same, and faster */
        step->axis = AXIS_DESCENDANT;
        return step;
    }
    *last = cursor_alloc(parser->cursor, sizeof *step);
    if (!*last)
        return NULL;
    **last = (struct step){.next = step, .axis = AXIS_DESCENDANT_OR_SELF, .test.any_kind = true};
    return step;
}

/* Steps with slashes between them, and perhaps before them. */
static bool parse_steps(struct step **last, struct parser *parser) {
    do {
        bool at_any_depth = xpath_take(parser->cursor, "//");
        if (!at_any_depth)
            xpath_take(parser->cursor, "/");
        struct step *step = parse_step(last, parser, at_any_depth);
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
        xpath_take(cursor, "/");
        if (!xpath_starts_step(cursor->at))
            return origin;
    }
    struct expression *path = origin ? make(parser, EXPRESSION_PATH, VALUE_NODES, origin) : NULL;
    return path && parse_steps(&path->steps, parser) ? path : NULL;
}

static struct expression *parse_constant(struct parser *parser) {
    struct value value;
    if (!xpath_read_constant(&value, parser->cursor))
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
    bool counts_places;
    if (!path || !require_nodes(parser, origin, start) ||
        !parse_predicates(&path->predicates, &counts_places, parser))
        return NULL;
    if (*cursor->at == '/' && !parse_steps(&path->steps, parser))
        return NULL;
    return path;
}

static struct expression *parse_term(struct parser *parser) {
    const char *start = parser->cursor->at;
    struct span called = xpath_called_name(start);
    if (called.length > 0)
        return parse_filter(parser, parse_call(parser, called), start);
    if (*start == '(')
        return parse_filter(parser, parse_bracketed(parser), start);
    if (xpath_starts_constant(start))
        return parse_filter(parser, parse_constant(parser), start);
    if (*start == '/' || xpath_starts_step(start))
        return parse_location(parser);
    if (*start == '$')
        cursor_fail(parser->cursor, start, "there are no variables; write the value itself");
    else
        cursor_fail_expected(parser->cursor, "an expression");
    return NULL;
}

/* Any number of minus signs comes to one or two, since two still make a number. */
static struct expression *parse_negated(struct parser *parser, const struct level *level) {
    int signs = 0;
    while (xpath_take(parser->cursor, "-"))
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
        if (xpath_take(cursor, operator_symbols[*out]))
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
    struct xpath *xpath = cursor_alloc(cursor, sizeof *xpath);
    if (!xpath)
        return NULL;
    xpath->text = cursor->text;
    xpath_skip_space(cursor);
    xpath->expression = parse_chain(&(struct parser){.cursor = cursor, .xpath = xpath}, levels);
    if (*cursor->at)
        cursor_fail_expected(cursor, "an operator or the end");
    return cursor->failed ? NULL : xpath;
}
