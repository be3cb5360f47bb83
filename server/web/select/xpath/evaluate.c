/* The limit on brackets bounds the recursion. */
#include "server/web/select/xpath/axes.h"
#include "server/web/select/xpath/functions.h"
#include "server/web/select/xpath/xpath.h"

#include <math.h>
#include <stdlib.h>

enum { STEPS_PER_EXPRESSION = 8, FEW_ARGUMENTS = 3 };

#define ALL_NODES SIZE_MAX

/* If it gives nodes, it may stop once it has found `enough` of them, which need not be the first.
 */
static struct value evaluate(struct walker *walker, const struct expression *expression,
                             struct focus focus, size_t enough);

static struct value evaluate_as(enum value_type type, struct walker *walker,
                                const struct expression *expression, struct focus focus) {
    struct value value = evaluate(walker, expression, focus, type == VALUE_BOOLEAN ? 1 : ALL_NODES);
    value_convert(&value, type, walker->dom, walker->meter);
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
        for (size_t i = 0; i < nodes->count && !walker->meter->failed; i++)
            if (holds(walker, predicates, (struct focus){nodes->items[i], i + 1, nodes->count}))
                nodes->items[kept++] = nodes->items[i];
        nodes->count = kept;
    }
}

/* "[3]" needs only the first three nodes of its axis. */
static size_t enough_for(const struct expression *predicate) {
    if (predicate->kind != EXPRESSION_CONSTANT || predicate->type != VALUE_NUMBER)
        return ALL_NODES;
    double place = predicate->constant.number;
    return place < MAX_PAGE_NODES ? (size_t)place : ALL_NODES;
}

/* Places count from each node separately, so each needs a walk of its own. */
static void step_from_each(struct node_list *out, struct walker *walker, const struct step *step,
                           const struct node_list *from) {
    struct node_list found = {0};
    size_t enough = enough_for(step->predicates);
    for (size_t i = 0; i < from->count && !walker->meter->failed; i++) {
        axes_walk(&found, walker, step, from->items[i], enough);
        filter(walker, &found, step->predicates);
        node_list_add_all(out, &found, walker->meter);
        if (out->count > 2 * (size_t)walker->dom->count) /* mostly repeats */
            node_list_sort(out, walker->meter);
    }
    node_list_free(&found);
    node_list_sort(out, walker->meter);
}

static void take_step(struct walker *walker, struct node_list *nodes, const struct step *step,
                      size_t enough) {
    struct node_list reached = {0};
    if (step->counts_places) {
        step_from_each(&reached, walker, step, nodes);
    } else {
        axes_walk_all(&reached, walker, step, nodes, step->predicates ? ALL_NODES : enough);
        filter(walker, &reached, step->predicates);
    }
    node_list_free(nodes);
    *nodes = reached;
}

static struct value evaluate_path(struct walker *walker, const struct expression *path,
                                  struct focus focus, size_t enough) {
    struct value value = evaluate(walker, path->operands, focus, ALL_NODES);
    filter(walker, &value.nodes, path->predicates);
    for (const struct step *step = path->steps; step && value.nodes.count > 0; step = step->next)
        take_step(walker, &value.nodes, step, step->next ? ALL_NODES : enough);
    return value;
}

static struct value evaluate_call(struct walker *walker, const struct expression *expression,
                                  struct focus focus) {
    const struct xpath_function *function = expression->function;
    struct value few[FEW_ARGUMENTS];
    struct call call = {few, 0, focus, walker->dom, walker->meter};
    if (expression->operand_count > FEW_ARGUMENTS)
        call.arguments = meter_alloc(walker->meter, expression->operand_count * sizeof *few);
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
                        struct meter *meter) {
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
        meter_charge(meter, fabs(left) > fabs(right) * 1e9 ? STEPS_FOR_A_LONG_REMAINDER : 8);
        return fmod(left, right);
    }
}

static double evaluate_arithmetic(struct walker *walker, const struct expression *operands,
                                  struct focus focus) {
    double result = evaluate_as(VALUE_NUMBER, walker, operands, focus).number;
    for (const struct expression *each = operands->next; each; each = each->next) {
        double right = evaluate_as(VALUE_NUMBER, walker, each, focus).number;
        result = calculate(result, each->joined_by, right, walker->meter);
    }
    return result;
}

static struct value evaluate_comparison(struct walker *walker, const struct expression *operands,
                                        struct focus focus) {
    struct value left = evaluate(walker, operands, focus, ALL_NODES);
    for (const struct expression *each = operands->next; each; each = each->next) {
        struct value right = evaluate(walker, each, focus, ALL_NODES);
        bool truth = value_compare(&left, each->joined_by, &right, walker->dom, walker->meter);
        value_free(&left);
        value_free(&right);
        left = value_of_boolean(truth);
    }
    return left;
}

static struct value evaluate_union(struct walker *walker, const struct expression *operands,
                                   struct focus focus, size_t enough) {
    struct value all = {.type = VALUE_NODES};
    for (; operands; operands = operands->next) {
        struct value part = evaluate(walker, operands, focus, enough);
        node_list_add_all(&all.nodes, &part.nodes, walker->meter);
        value_free(&part);
    }
    node_list_sort(&all.nodes, walker->meter);
    return all;
}

static struct value evaluate_chain(struct walker *walker, const struct expression *chain,
                                   struct focus focus, size_t enough) {
    enum xpath_operator joint = chain->operands->next->joined_by;
    if (joint == XPATH_OR || joint == XPATH_AND)
        return value_of_boolean(evaluate_logic(walker, chain->operands, focus, joint == XPATH_OR));
    if (joint == XPATH_UNION)
        return evaluate_union(walker, chain->operands, focus, enough);
    if (chain->type == VALUE_NUMBER)
        return value_of_number(evaluate_arithmetic(walker, chain->operands, focus));
    return evaluate_comparison(walker, chain->operands, focus);
}

static struct value evaluate(struct walker *walker, const struct expression *expression,
                             struct focus focus, size_t enough) {
    struct value nodes = {.type = VALUE_NODES}; /* while empty, it converts to any type */
    if (!meter_charge(walker->meter, STEPS_PER_EXPRESSION))
        return nodes;
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        return expression->constant;
    case EXPRESSION_PATH:
        return evaluate_path(walker, expression, focus, enough);
    case EXPRESSION_NEGATION:
        return value_of_number(
            -evaluate_as(VALUE_NUMBER, walker, expression->operands, focus).number);
    case EXPRESSION_CHAIN:
        return evaluate_chain(walker, expression, focus, enough);
    case EXPRESSION_CALL:
        return evaluate_call(walker, expression, focus);
    case EXPRESSION_ROOT:
        node_list_add(&nodes.nodes, 0, walker->meter);
        break;
    case EXPRESSION_CONTEXT:
        node_list_add(&nodes.nodes, focus.node, walker->meter);
        break;
    }
    return nodes;
}

struct value xpath_evaluate(const struct xpath *xpath, const struct dom *dom, struct meter *meter) {
    enum value_type type = xpath->expression->type == VALUE_NODES ? VALUE_NODES : VALUE_STRING;
    struct value result = {.type = VALUE_NODES};
    struct walker walker;
    if (axes_start(&walker, xpath, dom, meter))
        result = evaluate_as(type, &walker, xpath->expression, (struct focus){0, 1, 1});
    axes_finish(&walker);
    return result;
}
