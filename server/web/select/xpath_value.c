#include "server/web/select/xpath.h"

#include "util/text/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { STEPS_TO_READ_A_NUMBER = 24, STEPS_TO_WRITE_A_NUMBER = 500 };

struct value value_of_buffer(struct buffer *text, struct search *search) {
    if (text->failed)
        search_fail_memory(search);
    struct value value = value_of_text(span_of_buffer(text));
    value.owned = text->data;
    return value;
}

void value_free(struct value *value) {
    free(value->owned);
    free(value->nodes.items);
}

double value_parse_number(struct span text) {
    text = span_trim(text);
    for (size_t i = 0; i < text.length; i++) {
        char c = text.start[i];
        if (!ascii_is_digit(c) && c != '.' && !(c == '-' && i == 0))
            return NAN;
    }
    double number;
    return number_parse_real(&number, text) ? number : NAN;
}

/* Rewrites "1.5E-07" without its exponent, which XPath does not have. A number has an exponent only
 * if all its digits are on one side of the point. */
static void add_without_exponent(struct buffer *out, const char *text) {
    const char *exponent = strchr(text, 'E');
    long before_point = strtol(exponent + 1, NULL, 10) + 1;
    if (*text == '-')
        buffer_put(out, *text++);
    if (before_point <= 0)
        buffer_add(out, "0.");
    for (long i = before_point; i < 0; i++)
        buffer_put(out, '0');
    long written = 0;
    for (; text < exponent; text++) {
        if (*text == '.')
            continue;
        buffer_put(out, *text);
        written++;
    }
    for (; written < before_point; written++)
        buffer_put(out, '0');
}

static struct value text_of_number(double number, struct search *search) {
    if (isnan(number))
        return value_of_text(span_of("NaN"));
    if (isinf(number))
        return value_of_text(span_of(number > 0 ? "Infinity" : "-Infinity"));
    search_charge(search, STEPS_TO_WRITE_A_NUMBER);
    struct buffer shortest = {0};
    number_write_real(&shortest, number);
    if (shortest.failed || !strchr(buffer_text(&shortest), 'E'))
        return value_of_buffer(&shortest, search);
    struct buffer plain = {0};
    add_without_exponent(&plain, buffer_text(&shortest));
    buffer_free(&shortest);
    return value_of_buffer(&plain, search);
}

/* For a string or nodes. */
static struct span text_in(const struct value *value, const struct dom *dom) {
    if (value->type == VALUE_STRING)
        return value->text;
    return value->nodes.count ? dom_value(dom, value->nodes.items[0]) : span_of("");
}

static struct value to_string(const struct value *value, struct search *search) {
    if (value->type == VALUE_NUMBER)
        return text_of_number(value->number, search);
    if (value->type == VALUE_BOOLEAN)
        return value_of_text(span_of(value->truth ? "true" : "false"));
    return value_of_text(text_in(value, search->dom));
}

static double to_number(const struct value *value, struct search *search) {
    if (value->type == VALUE_NUMBER)
        return value->number;
    if (value->type == VALUE_BOOLEAN)
        return value->truth ? 1 : 0;
    struct span text = text_in(value, search->dom);
    return search_charge(search, STEPS_TO_READ_A_NUMBER + text.length) ? value_parse_number(text)
                                                                       : 0;
}

static bool to_boolean(const struct value *value) {
    if (value->type == VALUE_NUMBER)
        return value->number != 0 && !isnan(value->number);
    if (value->type == VALUE_STRING)
        return value->text.length > 0;
    return value->nodes.count > 0;
}

void value_convert(struct value *value, enum value_type type, struct search *search) {
    if (value->type == type || type == VALUE_NODES)
        return;
    struct value old = *value;
    if (type == VALUE_STRING)
        *value = to_string(&old, search);
    else if (type == VALUE_NUMBER)
        *value = value_of_number(to_number(&old, search));
    else
        *value = value_of_boolean(to_boolean(&old));
    value_free(&old);
}

static bool compare_numbers(double left, enum xpath_operator relation, double right) {
    switch (relation) {
    case XPATH_EQUAL:
        return left == right;
    case XPATH_UNEQUAL:
        return left != right;
    case XPATH_AT_MOST:
        return left <= right;
    case XPATH_LESS:
        return left < right;
    case XPATH_AT_LEAST:
        return left >= right;
    default:
        return left > right;
    }
}

static bool is_equality(enum xpath_operator relation) {
    return relation == XPATH_EQUAL || relation == XPATH_UNEQUAL;
}

static bool same_text(struct span a, struct span b, struct search *search) {
    return a.length == b.length && search_charge(search, 1 + a.length / BYTES_PER_STEP) &&
           memcmp(a.start, b.start, a.length) == 0;
}

/* Nodes compare true if the text of any one of them does. */
static bool compare_any(const struct value *left, enum xpath_operator relation,
                        const struct value *right, struct search *search) {
    bool left_has_nodes = left->type == VALUE_NODES;
    if (left_has_nodes || right->type == VALUE_NODES) {
        const struct node_list *nodes = left_has_nodes ? &left->nodes : &right->nodes;
        for (size_t i = 0; i < nodes->count && search_charge(search, 4); i++) {
            struct value one = value_of_text(dom_value(search->dom, nodes->items[i]));
            if (left_has_nodes ? compare_any(&one, relation, right, search)
                               : compare_any(left, relation, &one, search))
                return true;
        }
        return false;
    }
    if (is_equality(relation) && left->type == VALUE_STRING && right->type == VALUE_STRING)
        return same_text(left->text, right->text, search) == (relation == XPATH_EQUAL);
    return compare_numbers(to_number(left, search), relation, to_number(right, search));
}

bool value_compare(struct value *left, enum xpath_operator relation, struct value *right,
                   struct search *search) {
    bool has_boolean = left->type == VALUE_BOOLEAN || right->type == VALUE_BOOLEAN;
    bool has_nodes = left->type == VALUE_NODES || right->type == VALUE_NODES;
    if (has_boolean && (has_nodes || is_equality(relation))) {
        value_convert(left, VALUE_BOOLEAN, search);
        value_convert(right, VALUE_BOOLEAN, search);
    }
    return compare_any(left, relation, right, search);
}
