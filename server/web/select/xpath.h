/* XPath 1.0, as a browser applies it. There are no variables, so the type of each part of an
 * expression is known once it is parsed. */
#ifndef SERVER_WEB_SELECT_XPATH_H
#define SERVER_WEB_SELECT_XPATH_H

#include "server/web/select/cursor.h"
#include "server/web/select/search.h"

/* XPath's four types, and its rules for converting and comparing them. Once the search has failed,
 * these calls give values that are safe to use but mean nothing. */

enum value_type { VALUE_NODES, VALUE_STRING, VALUE_NUMBER, VALUE_BOOLEAN };

struct value {
    enum value_type type;
    bool truth;
    double number;
    struct span text;
    char *owned;            /* what `text` lies in, unless that is the page or the selector */
    struct node_list nodes; /* in document order, each once */
    struct value *lender;   /* if not NULL, it owns the nodes */
    struct span *sorted;    /* the texts of a lender's nodes, once a comparison has needed them */
};

/* In the order of their precedence, and with "<=" before "<". */
enum xpath_operator {
    XPATH_OR,
    XPATH_AND,
    XPATH_EQUAL,
    XPATH_UNEQUAL,
    XPATH_AT_MOST,
    XPATH_LESS,
    XPATH_AT_LEAST,
    XPATH_GREATER,
    XPATH_PLUS,
    XPATH_MINUS,
    XPATH_TIMES,
    XPATH_DIV,
    XPATH_MOD,
    XPATH_UNION
};

static inline struct value value_of_boolean(bool truth) {
    return (struct value){VALUE_BOOLEAN, .truth = truth};
}

static inline struct value value_of_number(double number) {
    return (struct value){VALUE_NUMBER, .number = number};
}

/* Borrows the text. */
static inline struct value value_of_text(struct span text) {
    return (struct value){VALUE_STRING, .text = text};
}

/* Takes the buffer's memory. */
struct value value_of_buffer(struct buffer *text, struct search *search);
void value_free(struct value *value);

/* NaN unless the text is a plain decimal number. */
double value_parse_number(struct span text);
/* Nothing converts to nodes. */
void value_convert(struct value *value, enum value_type type, struct search *search);
/* For the six operators that compare. It may convert either side. */
bool value_compare(struct value *left, enum xpath_operator relation, struct value *right,
                   struct search *search);

/* The parsed form. */

enum axis {
    AXIS_ANCESTOR,
    AXIS_ANCESTOR_OR_SELF,
    AXIS_ATTRIBUTE,
    AXIS_CHILD,
    AXIS_DESCENDANT,
    AXIS_DESCENDANT_OR_SELF,
    AXIS_FOLLOWING,
    AXIS_FOLLOWING_SIBLING,
    AXIS_PARENT,
    AXIS_PRECEDING,
    AXIS_PRECEDING_SIBLING,
    AXIS_SELF
};

/* These four can be as long as the page from each of its nodes. */
static inline bool axis_is_sideways(enum axis axis) {
    return axis == AXIS_FOLLOWING || axis == AXIS_FOLLOWING_SIBLING || axis == AXIS_PRECEDING ||
           axis == AXIS_PRECEDING_SIBLING;
}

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

#define ALL_NODES SIZE_MAX

/* So many nodes from one end of an axis. Only a sideways axis is read from its far end. */
struct reach {
    size_t count;
    bool from_far_end;
};

/* A node matches a step if it passes the test and the predicates before `positional`. */
struct xpath_step {
    struct xpath_step *next;
    enum axis axis;
    struct node_test test;
    struct expression *predicates;
    /* The first predicate that is a number, or calls position() or last(); or NULL. */
    const struct expression *positional;
    struct reach reach; /* the matches for which `positional` can hold */
    size_t cache;       /* its number, from 1, if the axis is sideways */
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
    struct xpath_step *steps;
    /* Its number, from 1, if it is in a predicate and has one value for all nodes, or for all that
     * have the same parent. */
    size_t cache;
    bool uses_parent;
};

struct xpath {
    const char *text; /* of the whole selector */
    const struct expression *expression;
    const struct xpath_prefix *prefixes;
    size_t prefix_count, cache_count;
};

/* Reads the rest of the text, into the cursor's arena. The result is of use only if neither the
 * cursor nor its arena has failed. */
const struct xpath *xpath_parse(struct cursor *cursor);
/* Nodes, or else a string. The caller frees it, also if the search has failed. */
struct value xpath_evaluate(const struct xpath *xpath, struct search *search);

/* The node that an expression is about, and its place, from 1, among `size` nodes. */
struct focus {
    node_id node;
    size_t position, size;
};

struct xpath_call {
    struct value *arguments; /* already converted; the caller frees them */
    size_t count;
    struct focus focus;
    struct search *search;
};

struct xpath_function {
    const char *name;
    struct value (*run)(const struct xpath_call *call);
    enum value_type result;
    size_t fewest, most; /* arguments. If it takes 0 or 1, the default is the focus. */
    /* Of the first argument, and of all others. Only id() takes its argument as it comes. */
    enum value_type first, others;
};

/* NULL if there is none. */
const struct xpath_function *xpath_find_function(struct span name);

#endif
