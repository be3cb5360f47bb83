/* A parsed XPath expression. There are no variables, so the type of each part is known. */
#ifndef SERVER_WEB_SELECT_XPATH_SYNTAX_H
#define SERVER_WEB_SELECT_XPATH_SYNTAX_H

#include "server/web/select/xpath/value.h"

enum axis {
    AXIS_ANCESTOR,
    AXIS_ANCESTOR_OR_SELF,
    AXIS_ATTRIBUTE,
    AXIS_CHILD,
    AXIS_DESCENDANT,
    AXIS_DESCENDANT_OR_SELF,
    AXIS_FOLLOWING,
    AXIS_FOLLOWING_SIBLING,
    AXIS_NAMESPACE,
    AXIS_PARENT,
    AXIS_PRECEDING,
    AXIS_PRECEDING_SIBLING,
    AXIS_SELF
};

/* One use of a namespace prefix. Only a page can say what it stands for. */
struct xpath_prefix {
    const struct xpath_prefix *next;
    struct span name; /* within the selector's text */
    size_t number;
};

struct node_test {
    bool any_kind;
    enum node_kind kind;
    const char *name, *lower_name; /* NULL for any name */
    size_t name_length;
    const struct xpath_prefix *prefix; /* or NULL */
};

struct step {
    struct step *next;
    enum axis axis;
    struct node_test test;
    struct expression *predicates;
    bool counts_places; /* a predicate is a number, or calls position() or last() */
};

enum expression_kind {
    EXPRESSION_CONSTANT,
    EXPRESSION_ROOT,
    EXPRESSION_CONTEXT,
    EXPRESSION_PATH,     /* one operand, then its predicates, then steps */
    EXPRESSION_NEGATION, /* of one operand */
    EXPRESSION_CHAIN,    /* operands with operators of one precedence between them */
    EXPRESSION_CALL
};

struct expression {
    struct expression *next;       /* operand or predicate */
    enum xpath_operator joined_by; /* to the operand before it, in a chain */
    enum expression_kind kind;
    enum value_type type;
    struct value constant;
    struct expression *operands;
    size_t operand_count; /* of a call */
    const struct xpath_function *function;
    struct expression *predicates;
    struct step *steps;
};

struct xpath {
    const char *text; /* of the whole selector */
    const struct expression *expression;
    const struct xpath_prefix *prefixes;
    size_t prefix_count;
};

#endif
