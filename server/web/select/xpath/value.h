/* XPath's four types, and its rules for converting and comparing them. Once the meter has failed,
 * these calls give values that are safe to use but mean nothing. */
#ifndef SERVER_WEB_SELECT_XPATH_VALUE_H
#define SERVER_WEB_SELECT_XPATH_VALUE_H

#include "server/web/select/node_list.h"

enum value_type { VALUE_NODES, VALUE_STRING, VALUE_NUMBER, VALUE_BOOLEAN };

struct value {
    enum value_type type;
    bool truth;
    double number;
    struct span text;
    char *owned;            /* what `text` lies in, unless that is the page or the selector */
    struct node_list nodes; /* in document order, each once */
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
struct value value_of_buffer(struct buffer *text, struct meter *meter);
void value_free(struct value *value);

/* NaN unless the text is a plain decimal number. */
double value_parse_number(struct span text);
/* Nothing converts to nodes. */
void value_convert(struct value *value, enum value_type type, const struct dom *dom,
                   struct meter *meter);
/* For the six operators that compare. It may convert either side. */
bool value_compare(struct value *left, enum xpath_operator relation, struct value *right,
                   const struct dom *dom, struct meter *meter);

#endif
