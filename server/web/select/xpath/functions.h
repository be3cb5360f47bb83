/* XPath's functions. */
#ifndef SERVER_WEB_SELECT_XPATH_FUNCTIONS_H
#define SERVER_WEB_SELECT_XPATH_FUNCTIONS_H

#include "server/web/select/xpath/value.h"

/* The node that an expression is about, and its place, from 1, among `size` nodes. */
struct focus {
    node_id node;
    size_t position, size;
};

struct call {
    struct value *arguments; /* already converted; the caller frees them */
    size_t count;
    struct focus focus;
    const struct dom *dom;
    struct meter *meter;
};

struct xpath_function {
    const char *name;
    struct value (*run)(const struct call *call);
    enum value_type result;
    size_t fewest, most; /* arguments. If it takes 0 or 1, the default is the focus. */
    /* Of the first argument, and of all others. Only id() takes its argument as it comes. */
    enum value_type first, others;
};

/* NULL if there is none. */
const struct xpath_function *xpath_find_function(struct span name);

#endif
