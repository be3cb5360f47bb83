#include "server/web/select/xpath.h"

#include <math.h>
#include <stdlib.h>

/* What a sideways step, or a part of a predicate, keeps from one focus to the next. */
struct cache {
    size_t visited;      /* nodes, by all walks of the step */
    node_id *next_match; /* for each node, the first match from it on; 0 while unknown */
    bool has_value;
    node_id parent; /* of the focus that gave the value */
    struct value value;
};

/* What the walks of one evaluation share. */
struct walker {
    struct search *search;
    struct span *namespaces; /* by the number of a prefix */
    uint32_t *visits;        /* for each node, the latest round that came by it */
    uint32_t round;
    struct cache *caches; /* by number; the one at 0 is unused */
};

/* Axes and node tests. */

/* The document can be on an axis, so 0 cannot mark its end. */
#define AXIS_END UINT32_MAX

static bool is_declaration(const struct dom *dom, node_id id) {
    return dom->nodes[id].kind == NODE_ATTRIBUTE && dom->nodes[id].name.uri != 0 &&
           strcmp(dom_namespace(dom, id), XMLNS_NAMESPACE) == 0;
}

/* By the page's first declaration of it. The start is NULL if there is none. */
static struct span namespace_of(const struct walker *walker, struct span prefix) {
    const struct dom *dom = walker->search->dom;
    if (span_is_exactly(prefix, "xml"))
        return span_of(XML_NAMESPACE);
    for (node_id id = 1; id < dom->count && search_charge(walker->search, 1); id++) {
        if (!is_declaration(dom, id))
            continue;
        const char *declared = dom_local_name(dom, id);
        search_charge(walker->search, 2 + prefix.length / BYTES_PER_STEP);
        if (strncmp(declared, prefix.start, prefix.length) == 0 && !declared[prefix.length])
            return dom_value(dom, id);
    }
    return (struct span){0};
}

/* False, and the search has failed, if the page does not declare one of the prefixes. */
static bool resolve_prefixes(struct walker *walker, const struct xpath *xpath) {
    struct search *search = walker->search;
    if (xpath->prefix_count == 0)
        return true;
    walker->namespaces = search_alloc(search, xpath->prefix_count * sizeof *walker->namespaces);
    if (!walker->namespaces)
        return false;
    const struct xpath_prefix *unknown = NULL; /* the list runs backwards: this ends as the first */
    for (const struct xpath_prefix *each = xpath->prefixes; each; each = each->next) {
        walker->namespaces[each->number] = namespace_of(walker, each->name);
        if (!walker->namespaces[each->number].start)
            unknown = each;
    }
    if (unknown && !search->failed) {
        cursor_fail(&(struct cursor){.text = xpath->text, .diag = search->diag},
                    unknown->name.start,
                    "the page does not declare the prefix %.*s; use *[local-name()='...']",
                    SPAN_ARGS(unknown->name));
        search->failed = true;
    }
    return !search->failed;
}

static node_id or_end(node_id id) { return id ? id : AXIS_END; }

static node_id if_before(node_id id, node_id limit) { return id < limit ? id : AXIS_END; }

/* The node after `at` on the axis that starts at `from`. */
static inline node_id next_on(const struct dom *dom, enum axis axis, node_id from, node_id at) {
    switch (axis) {
    case AXIS_ANCESTOR:
    case AXIS_ANCESTOR_OR_SELF:
        return at ? dom->nodes[at].parent : AXIS_END;
    case AXIS_ATTRIBUTE:
        return if_before(at + 1, dom_content_start(dom, from));
    case AXIS_CHILD:
    case AXIS_FOLLOWING_SIBLING:
        return or_end(dom_next_sibling(dom, at));
    case AXIS_DESCENDANT:
    case AXIS_DESCENDANT_OR_SELF:
        return if_before(dom_content_start(dom, at), dom->nodes[from].end);
    case AXIS_FOLLOWING:
        return if_before(dom_content_start(dom, at), dom->count);
    case AXIS_PRECEDING:
        return at > 1 ? at - 1 : AXIS_END;
    case AXIS_PRECEDING_SIBLING:
        return or_end(dom->nodes[at].previous);
    default:
        return AXIS_END;
    }
}

static inline node_id first_on(const struct dom *dom, enum axis axis, node_id from) {
    const struct dom_node *node = &dom->nodes[from];
    bool is_attribute = node->kind == NODE_ATTRIBUTE;
    switch (axis) {
    case AXIS_SELF:
    case AXIS_ANCESTOR_OR_SELF:
    case AXIS_DESCENDANT_OR_SELF:
        return from;
    case AXIS_CHILD:
        return or_end(dom_first_child(dom, from));
    case AXIS_PARENT:
        return next_on(dom, AXIS_ANCESTOR, from, from);
    case AXIS_FOLLOWING:
        return if_before(is_attribute ? dom_content_start(dom, node->parent) : node->end,
                         dom->count);
    case AXIS_FOLLOWING_SIBLING:
        return is_attribute ? AXIS_END : next_on(dom, axis, from, from);
    default:
        return next_on(dom, axis, from, from);
    }
}

/* The nodes that next_on passes through, but that are not on the axis. */
static inline bool is_passed_over(const struct dom *dom, enum axis axis, node_id from, node_id id) {
    if (axis == AXIS_PRECEDING)
        return dom->nodes[id].kind == NODE_ATTRIBUTE || dom->nodes[id].end > from;
    return axis == AXIS_ATTRIBUTE && is_declaration(dom, id);
}

static bool is_in_namespace(const struct walker *walker, const struct node_test *test, node_id id) {
    const struct dom *dom = walker->search->dom;
    if (test->prefix) {
        struct span uri = walker->namespaces[test->prefix->number];
        search_charge(walker->search, 2 + uri.length / BYTES_PER_STEP);
        return strcmp(dom_namespace(dom, id), uri.start) == 0;
    }
    /* In HTML a bare name means an element of HTML, and never one of SVG. So it does in XHTML,
     * though a browser would find nothing there. */
    if (test->kind == NODE_ELEMENT && (!dom->is_xml || dom->is_xhtml))
        return dom->nodes[id].is_html;
    if (dom->nodes[id].name.uri && test->kind == NODE_ELEMENT)
        walker->search->missed_namespace = dom_namespace(dom, id);
    return dom->nodes[id].name.uri == 0;
}

static inline bool passes(const struct walker *walker, const struct node_test *test, node_id id) {
    const struct dom *dom = walker->search->dom;
    const struct dom_node *node = &dom->nodes[id];
    if (test->any_kind)
        return true;
    if (node->kind != test->kind)
        return false;
    if (!test->name)
        return !test->prefix || is_in_namespace(walker, test, id);
    bool folds = dom_folds_case(dom, node->kind == NODE_ATTRIBUTE ? node->parent : id);
    search_charge(walker->search, 1 + test->name_length / BYTES_PER_STEP);
    return strcmp(dom_local_name(dom, id), folds ? test->lower_name : test->name) == 0 &&
           is_in_namespace(walker, test, id);
}

/* Where a walk back along a sideways axis starts. The axis is not empty. */
static node_id far_end_of(struct search *search, enum axis axis, node_id from) {
    const struct dom *dom = search->dom;
    node_id parent = dom->nodes[from].parent;
    if (axis == AXIS_FOLLOWING || axis == AXIS_PRECEDING)
        return axis == AXIS_FOLLOWING ? dom->count - 1 : 1;
    if (axis == AXIS_PRECEDING_SIBLING)
        return dom_first_child(dom, parent);
    node_id last = dom->nodes[parent].end - 1;
    for (; dom->nodes[last].parent != parent; last = dom->nodes[last].parent)
        search_charge(search, 1);
    return last;
}

static const enum axis opposites[] = {[AXIS_FOLLOWING] = AXIS_PRECEDING,
                                      [AXIS_FOLLOWING_SIBLING] = AXIS_PRECEDING_SIBLING,
                                      [AXIS_PRECEDING] = AXIS_FOLLOWING,
                                      [AXIS_PRECEDING_SIBLING] = AXIS_FOLLOWING_SIBLING};

static bool is_reverse(enum axis axis) {
    return axis == AXIS_ANCESTOR || axis == AXIS_ANCESTOR_OR_SELF || axis == AXIS_PRECEDING ||
           axis == AXIS_PRECEDING_SIBLING;
}

static uint32_t *start_round(struct walker *walker) {
    if (!walker->visits)
        walker->visits =
            search_alloc(walker->search, walker->search->dom->count * sizeof *walker->visits);
    walker->round++;
    return walker->visits;
}

/* Fills the empty `out` with the nodes that pass the node test, until it has `enough`. A walk stops
 * where an earlier one has been, since the rest would repeat. */
static void walk_from_all(struct node_list *out, struct walker *walker,
                          const struct xpath_step *step, const struct node_list *from,
                          size_t enough) {
    const struct dom *dom = walker->search->dom;
    enum axis axis = step->axis;
    /* What precedes any of the nodes precedes the last one. */
    size_t first = axis == AXIS_PRECEDING ? from->count - 1 : 0;
    bool may_overlap = from->count - first > 1 && axis != AXIS_CHILD && axis != AXIS_ATTRIBUTE &&
                       axis != AXIS_SELF;
    uint32_t *visits = may_overlap ? start_round(walker) : NULL;
    for (size_t i = first; i < from->count && out->count < enough; i++) {
        node_id origin = from->items[i];
        node_id id = first_on(dom, axis, origin);
        search_charge(walker->search, 2);
        for (; id != AXIS_END && out->count < enough; id = next_on(dom, axis, origin, id)) {
            if (!search_charge(walker->search, 2) || (visits && visits[id] == walker->round))
                break;
            if (visits)
                visits[id] = walker->round;
            if (!is_passed_over(dom, axis, origin, id) && passes(walker, &step->test, id))
                search_add_node(walker->search, out, id);
        }
    }
}

/* Expressions. The limit on brackets bounds the recursion. */

enum { STEPS_PER_EXPRESSION = 8, FEW_ARGUMENTS = 3 };

/* Which of an expression's nodes are of use. It may give more. */
enum need { NEED_ALL, NEED_FIRST, NEED_ANY };

static inline struct value evaluate(struct walker *walker, const struct expression *expression,
                                    struct focus focus, enum need need);

static struct value evaluate_as(enum value_type type, struct walker *walker,
                                const struct expression *expression, struct focus focus) {
    enum need need = type == VALUE_NODES ? NEED_ALL : type == VALUE_BOOLEAN ? NEED_ANY : NEED_FIRST;
    struct value value = evaluate(walker, expression, focus, need);
    value_convert(&value, type, walker->search);
    return value;
}

static bool holds(struct walker *walker, const struct expression *predicate, struct focus focus) {
    if (predicate->type == VALUE_NUMBER)
        return evaluate_as(VALUE_NUMBER, walker, predicate, focus).number == (double)focus.position;
    return evaluate_as(VALUE_BOOLEAN, walker, predicate, focus).truth;
}

static void filter(struct walker *walker, struct node_list *nodes,
                   const struct expression *predicates) {
    for (; predicates && nodes->count > 0; predicates = predicates->next) {
        size_t kept = 0;
        for (size_t i = 0; i < nodes->count && !walker->search->failed; i++)
            if (holds(walker, predicates, (struct focus){nodes->items[i], i + 1, nodes->count}))
                nodes->items[kept++] = nodes->items[i];
        nodes->count = kept;
    }
}

static inline bool matches(struct walker *walker, const struct xpath_step *step, node_id id) {
    bool is_attribute = walker->search->dom->nodes[id].kind == NODE_ATTRIBUTE;
    if ((is_attribute && axis_is_sideways(step->axis)) || !passes(walker, &step->test, id))
        return false;
    for (const struct expression *each = step->predicates; each != step->positional;
         each = each->next)
        if (!holds(walker, each, (struct focus){.node = id}))
            return false;
    return true;
}

/* The first match from `start` on, or AXIS_END. On a sideways axis that does not depend on `from`,
 * so a step that keeps coming by the same nodes remembers it. */
static node_id find_match(struct walker *walker, const struct xpath_step *step, enum axis direction,
                          node_id from, node_id start) {
    const struct dom *dom = walker->search->dom;
    struct cache *cache = step->cache ? &walker->caches[step->cache] : NULL;
    /* By then the walks have cost a step for each byte of the table. */
    if (cache && !cache->next_match && cache->visited > 2 * (size_t)dom->count)
        cache->next_match = search_alloc(walker->search, dom->count * sizeof(node_id));
    node_id *known = cache ? cache->next_match : NULL;
    node_id id = start;
    for (; id != AXIS_END; id = next_on(dom, direction, from, id)) {
        if (!search_charge(walker->search, 2))
            return AXIS_END;
        if (cache)
            cache->visited++;
        if ((known && known[id]) || matches(walker, step, id))
            break;
    }
    if (!known)
        return id;
    if (id != AXIS_END && !known[id])
        known[id] = id;
    node_id match = id == AXIS_END ? id : known[id];
    for (; start != id; start = next_on(dom, direction, from, start))
        known[start] = match;
    return match;
}

/* Adds the matches within reach of one node, nearest first. */
static void walk(struct node_list *out, struct walker *walker, const struct xpath_step *step,
                 node_id from, struct reach reach) {
    const struct dom *dom = walker->search->dom;
    node_id nearest = first_on(dom, step->axis, from);
    if (!search_charge(walker->search, 2) || nearest == AXIS_END)
        return;
    enum axis direction = reach.from_far_end ? opposites[step->axis] : step->axis;
    node_id id = reach.from_far_end ? far_end_of(walker->search, step->axis, from) : nearest;
    size_t first = out->count;
    for (; out->count - first < reach.count; id = next_on(dom, direction, from, id)) {
        id = find_match(walker, step, direction, from, id);
        if (id == AXIS_END || (is_reverse(step->axis) ? id > nearest : id < nearest))
            break;
        if (!is_passed_over(dom, step->axis, from, id))
            search_add_node(walker->search, out, id);
    }
    for (size_t end = out->count; reach.from_far_end && first + 1 < end; first++, end--) {
        node_id farther = out->items[first];
        out->items[first] = out->items[end - 1];
        out->items[end - 1] = farther;
    }
}

/* Positions count from each node separately, so each has a walk of its own. */
static void step_from_each(struct node_list *out, struct walker *walker,
                           const struct xpath_step *step, const struct node_list *from,
                           enum need need) {
    struct reach reach = step->reach;
    if (!step->positional)
        reach = (struct reach){need == NEED_ALL ? ALL_NODES : 1,
                               need == NEED_FIRST && is_reverse(step->axis)};
    for (size_t i = 0; i < from->count && !(need == NEED_ANY && out->count > 0); i++) {
        size_t before = out->count;
        walk(out, walker, step, from->items[i], reach);
        if (out->count == before)
            continue;
        struct node_list found = {.items = out->items + before, .count = out->count - before};
        filter(walker, &found, step->positional);
        out->count = before + found.count;
        if (out->count > 2 * (size_t)walker->search->dom->count) /* mostly repeats */
            search_sort_nodes(walker->search, out);
    }
}

static void take_step(struct walker *walker, struct node_list *nodes, const struct xpath_step *step,
                      enum need need) {
    struct node_list reached = {0};
    if (step->positional || (step->cache && (nodes->count == 1 || need != NEED_ALL))) {
        step_from_each(&reached, walker, step, nodes, need);
        search_sort_nodes(walker->search, &reached);
    } else {
        bool needs_one = need == NEED_ANY && !step->predicates;
        walk_from_all(&reached, walker, step, nodes, needs_one ? 1 : ALL_NODES);
        search_sort_nodes(walker->search, &reached);
        filter(walker, &reached, step->predicates);
    }
    free(nodes->items);
    *nodes = reached;
}

static struct value evaluate_path(struct walker *walker, const struct expression *path,
                                  struct focus focus, enum need need) {
    struct value value = evaluate(walker, path->operands, focus, NEED_ALL);
    filter(walker, &value.nodes, path->predicates);
    for (const struct xpath_step *step = path->steps; step && value.nodes.count > 0;
         step = step->next)
        take_step(walker, &value.nodes, step, step->next ? NEED_ALL : need);
    return value;
}

static struct value evaluate_call(struct walker *walker, const struct expression *expression,
                                  struct focus focus) {
    const struct xpath_function *function = expression->function;
    struct value few[FEW_ARGUMENTS];
    struct xpath_call call = {few, 0, focus, walker->search};
    if (expression->operand_count > FEW_ARGUMENTS)
        call.arguments = search_alloc(walker->search, expression->operand_count * sizeof *few);
    if (!call.arguments)
        return (struct value){.type = VALUE_NODES};
    for (const struct expression *each = expression->operands; each; each = each->next) {
        enum value_type type = call.count == 0 ? function->first : function->others;
        call.arguments[call.count++] = evaluate_as(type, walker, each, focus);
    }
    struct value result = function->run(&call);
    for (size_t i = 0; i < call.count; i++)
        value_free(&call.arguments[i]);
    if (call.arguments != few)
        free(call.arguments);
    return result;
}

/* "or" stops at the first true operand, and "and" at the first false one. */
static bool evaluate_logic(struct walker *walker, const struct expression *operands,
                           struct focus focus, bool decisive) {
    for (; operands; operands = operands->next)
        if (evaluate_as(VALUE_BOOLEAN, walker, operands, focus).truth == decisive)
            return decisive;
    return !decisive;
}

static double calculate(double left, enum xpath_operator operation, double right,
                        struct search *search) {
    enum { STEPS_FOR_A_LONG_REMAINDER = 1000 }; /* fmod works bit by bit */
    switch (operation) {
    case XPATH_PLUS:
        return left + right;
    case XPATH_MINUS:
        return left - right;
    case XPATH_TIMES:
        return left * right;
    case XPATH_DIV:
        return left / right;
    default:
        search_charge(search, fabs(left) > fabs(right) * 1e9 ? STEPS_FOR_A_LONG_REMAINDER : 8);
        return fmod(left, right);
    }
}

static double evaluate_arithmetic(struct walker *walker, const struct expression *operands,
                                  struct focus focus) {
    double result = evaluate_as(VALUE_NUMBER, walker, operands, focus).number;
    for (const struct expression *each = operands->next; each; each = each->next) {
        double right = evaluate_as(VALUE_NUMBER, walker, each, focus).number;
        result = calculate(result, each->joined_by, right, walker->search);
    }
    return result;
}

static struct value evaluate_comparison(struct walker *walker, const struct expression *operands,
                                        struct focus focus) {
    struct value left = evaluate(walker, operands, focus, NEED_ALL);
    for (const struct expression *each = operands->next; each; each = each->next) {
        struct value right = evaluate(walker, each, focus, NEED_ALL);
        bool truth = value_compare(&left, each->joined_by, &right, walker->search);
        value_free(&left);
        value_free(&right);
        left = value_of_boolean(truth);
    }
    return left;
}

static struct value evaluate_union(struct walker *walker, const struct expression *operands,
                                   struct focus focus, enum need need) {
    struct value all = {.type = VALUE_NODES};
    for (; operands; operands = operands->next) {
        struct value part = evaluate(walker, operands, focus, need);
        search_add_nodes(walker->search, &all.nodes, &part.nodes);
        value_free(&part);
    }
    search_sort_nodes(walker->search, &all.nodes);
    return all;
}

static struct value evaluate_chain(struct walker *walker, const struct expression *chain,
                                   struct focus focus, enum need need) {
    enum xpath_operator joint = chain->operands->next->joined_by;
    if (joint == XPATH_OR || joint == XPATH_AND)
        return value_of_boolean(evaluate_logic(walker, chain->operands, focus, joint == XPATH_OR));
    if (joint == XPATH_UNION)
        return evaluate_union(walker, chain->operands, focus, need);
    if (chain->type == VALUE_NUMBER)
        return value_of_number(evaluate_arithmetic(walker, chain->operands, focus));
    return evaluate_comparison(walker, chain->operands, focus);
}

static struct value compute(struct walker *walker, const struct expression *expression,
                            struct focus focus, enum need need) {
    struct value nodes = {.type = VALUE_NODES}; /* while empty, it converts to any type */
    if (!search_charge(walker->search, STEPS_PER_EXPRESSION))
        return nodes;
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        return expression->constant;
    case EXPRESSION_PATH:
        return evaluate_path(walker, expression, focus, need);
    case EXPRESSION_NEGATION:
        return value_of_number(
            -evaluate_as(VALUE_NUMBER, walker, expression->operands, focus).number);
    case EXPRESSION_CHAIN:
        return evaluate_chain(walker, expression, focus, need);
    case EXPRESSION_CALL:
        return evaluate_call(walker, expression, focus);
    case EXPRESSION_ROOT:
        search_add_node(walker->search, &nodes.nodes, 0);
        break;
    case EXPRESSION_CONTEXT:
        search_add_node(walker->search, &nodes.nodes, focus.node);
        break;
    }
    return nodes;
}

static inline struct value evaluate(struct walker *walker, const struct expression *expression,
                                    struct focus focus, enum need need) {
    if (!expression->cache)
        return compute(walker, expression, focus, need);
    struct cache *cache = &walker->caches[expression->cache];
    node_id parent =
        expression->uses_parent ? first_on(walker->search->dom, AXIS_PARENT, focus.node) : 0;
    if (cache->has_value && cache->parent == parent) {
        search_charge(walker->search, STEPS_PER_EXPRESSION);
    } else {
        value_free(&cache->value);
        cache->value = compute(walker, expression, focus, need);
        cache->has_value = true;
        cache->parent = parent;
    }
    struct value loan = cache->value;
    loan.owned = NULL;
    loan.sorted = NULL;
    loan.lender = &cache->value;
    return loan;
}

struct value xpath_evaluate(const struct xpath *xpath, struct search *search) {
    enum value_type type = xpath->expression->type == VALUE_NODES ? VALUE_NODES : VALUE_STRING;
    struct value result = {.type = VALUE_NODES};
    struct walker walker = {.search = search};
    walker.caches = search_alloc(search, (xpath->cache_count + 1) * sizeof *walker.caches);
    if (!walker.caches)
        return result;
    if (resolve_prefixes(&walker, xpath))
        result = evaluate_as(type, &walker, xpath->expression, (struct focus){0, 1, 1});
    for (size_t i = 1; i <= xpath->cache_count; i++) {
        free(walker.caches[i].next_match);
        value_free(&walker.caches[i].value);
    }
    free(walker.caches);
    free(walker.namespaces);
    free(walker.visits);
    return result;
}
