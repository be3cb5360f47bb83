/* XPath's values, and its functions on them. */
#include "server/web/select/xpath.h"
#include "util/text/numbers.h"
#include "util/text/unicode.h"

#include <math.h>
#include <stdlib.h>

enum { STEPS_TO_READ_A_NUMBER = 24, STEPS_TO_WRITE_A_NUMBER = 500, STEPS_TO_BISECT = 24 };

struct value value_of_buffer(struct buffer *text, struct search *search) {
    if (text->failed)
        search_fail_memory(search);
    struct value value = value_of_text(span_of_buffer(text));
    value.owned = text->data;
    return value;
}

void value_free(struct value *value) {
    free(value->owned);
    free(value->sorted);
    if (!value->lender)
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

/* Shorter texts come first, so that most pairs need no look at their bytes. */
static int order_texts(const void *a, const void *b) {
    const struct span *left = a, *right = b;
    if (left->length != right->length)
        return left->length < right->length ? -1 : 1;
    return memcmp(left->start, right->start, left->length);
}

static bool same_text(struct span a, struct span b, struct search *search) {
    return a.length == b.length && search_charge(search, 1 + a.length / BYTES_PER_STEP) &&
           memcmp(a.start, b.start, a.length) == 0;
}

static bool charge_bisection(struct span text, struct search *search) {
    return search_charge(search, STEPS_TO_BISECT * (1 + text.length / BYTES_PER_STEP));
}

static bool has_text(struct value *lender, struct span text, struct search *search) {
    size_t count = lender->nodes.count;
    if (!lender->sorted) {
        lender->sorted = search_alloc(search, count * sizeof text);
        for (size_t i = 0; lender->sorted && i < count; i++) {
            lender->sorted[i] = dom_value(search->dom, lender->nodes.items[i]);
            charge_bisection(lender->sorted[i], search);
        }
        if (!lender->sorted || search->failed)
            return false;
        qsort(lender->sorted, count, sizeof text, order_texts);
    }
    return charge_bisection(text, search) &&
           bsearch(&text, lender->sorted, count, sizeof text, order_texts);
}

/* Nodes compare true if the text of any one of them does. */
static bool compare_any(const struct value *left, enum xpath_operator relation,
                        const struct value *right, struct search *search) {
    if (relation == XPATH_EQUAL && left->lender && left->nodes.count > right->nodes.count)
        return compare_any(right, relation, left, search);
    if (relation == XPATH_EQUAL && right->lender && right->nodes.count > STEPS_TO_BISECT &&
        left->type == VALUE_STRING)
        return has_text(right->lender, left->text, search);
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

/* The functions on strings count characters, not bytes. */

enum { STEPS_TO_MAKE_A_STRING = 16 };

static double round_half_up(double number) {
    double below = floor(number);
    return copysign(number - below >= 0.5 ? below + 1 : below, number);
}

/* Takes the next word off `rest`. It is empty once there are no more. */
static struct span next_word(struct span *rest) {
    while (rest->length > 0 && ascii_is_space(*rest->start))
        *rest = span_from(*rest, 1);
    struct span word = {rest->start, 0};
    while (word.length < rest->length && !ascii_is_space(word.start[word.length]))
        word.length++;
    *rest = span_from(*rest, word.length);
    return word;
}

/* Takes the next character off `rest`, which is not empty. */
static struct span next_character(struct span *rest) {
    struct span character = {rest->start, 1};
    while (character.length < rest->length &&
           unicode_is_continuation(rest->start[character.length]))
        character.length++;
    *rest = span_from(*rest, character.length);
    return character;
}

/* The argument, charged for one pass over it; empty once the search has failed. */
static struct span scanned(const struct xpath_call *call, size_t index) {
    struct span text = call->arguments[index].text;
    return search_charge(call->search, STEPS_TO_MAKE_A_STRING + text.length) ? text : span_of("");
}

/* A piece of the first argument, which takes over that argument's memory. */
static struct value piece_of_first(const struct xpath_call *call, struct span piece) {
    struct value value = value_of_text(piece);
    value.owned = call->arguments[0].owned;
    call->arguments[0].owned = NULL;
    return value;
}

/* Where the second argument first stands in the first, or NULL. */
static const char *find_second(const struct xpath_call *call) {
    struct span text = call->arguments[0].text;
    struct span part = call->arguments[1].text;
    if (part.length > text.length || call->search->failed)
        return NULL;
    const char *found = memmem(text.start, text.length, part.start, part.length);
    size_t passed = found ? (size_t)(found - text.start) : text.length;
    search_charge(call->search, STEPS_TO_MAKE_A_STRING + part.length + passed);
    return found;
}

static struct value run_contains(const struct xpath_call *call) {
    return value_of_boolean(find_second(call) != NULL);
}

static struct value run_substring_before(const struct xpath_call *call) {
    struct span text = call->arguments[0].text;
    const char *found = find_second(call);
    text.length = found ? (size_t)(found - text.start) : 0;
    return piece_of_first(call, text);
}

static struct value run_substring_after(const struct xpath_call *call) {
    struct span text = call->arguments[0].text;
    const char *found = find_second(call);
    size_t end =
        found ? (size_t)(found - text.start) + call->arguments[1].text.length : text.length;
    return piece_of_first(call, span_from(text, end));
}

static struct value run_starts_with(const struct xpath_call *call) {
    struct span text = call->arguments[0].text;
    struct span prefix = call->arguments[1].text;
    return value_of_boolean(prefix.length <= text.length &&
                            search_charge(call->search, prefix.length / BYTES_PER_STEP) &&
                            memcmp(text.start, prefix.start, prefix.length) == 0);
}

static struct value run_concat(const struct xpath_call *call) {
    struct buffer joined = {0};
    for (size_t i = 0; i < call->count; i++) {
        if (joined.size + call->arguments[i].text.length > MAX_RESULT_BYTES)
            search_fail_size(call->search);
        struct span text = scanned(call, i);
        buffer_append(&joined, text.start, text.length);
    }
    return value_of_buffer(&joined, call->search);
}

static struct value run_string_length(const struct xpath_call *call) {
    size_t count = 0;
    for (struct span rest = scanned(call, 0); rest.length > 0; next_character(&rest))
        count++;
    return value_of_number((double)count);
}

static struct value run_substring(const struct xpath_call *call) {
    double first = round_half_up(call->arguments[1].number);
    double end = call->count == 3 ? first + round_half_up(call->arguments[2].number) : INFINITY;
    struct span rest = scanned(call, 0);
    struct span piece = {rest.start, 0};
    for (size_t place = 1; rest.length > 0 && (double)place < end; place++) {
        struct span character = next_character(&rest);
        if ((double)place >= first)
            piece.length += character.length;
        else
            piece.start = rest.start;
    }
    return piece_of_first(call, piece);
}

static struct value run_normalize_space(const struct xpath_call *call) {
    struct buffer words = {0};
    struct span rest = scanned(call, 0);
    for (struct span word = next_word(&rest); word.length; word = next_word(&rest)) {
        if (words.size > 0)
            buffer_put(&words, ' ');
        buffer_append(&words, word.start, word.length);
    }
    return value_of_buffer(&words, call->search);
}

/* What stands in `to` at the character's place in `from`; itself if it is not there. */
static struct span translated(struct span character, struct span from, struct span to,
                              struct search *search) {
    const char *found = memmem(from.start, from.length, character.start, character.length);
    search_charge(search, 3 + from.length * character.length / BYTES_PER_STEP);
    if (!found)
        return character;
    search_charge(search, (size_t)(found - from.start));
    while (from.start < found && to.length > 0) {
        next_character(&from);
        next_character(&to);
    }
    return to.length > 0 ? next_character(&to) : to;
}

static struct value run_translate(const struct xpath_call *call) {
    struct buffer out = {0};
    struct span rest = scanned(call, 0);
    while (rest.length > 0 && !call->search->failed) {
        struct span character = translated(next_character(&rest), call->arguments[1].text,
                                           call->arguments[2].text, call->search);
        buffer_append(&out, character.start, character.length);
        if (out.size > MAX_RESULT_BYTES)
            search_fail_size(call->search);
    }
    return value_of_buffer(&out, call->search);
}

/* The other functions. */

static struct value run_last(const struct xpath_call *call) {
    return value_of_number((double)call->focus.size);
}

static struct value run_position(const struct xpath_call *call) {
    return value_of_number((double)call->focus.position);
}

static struct value run_count(const struct xpath_call *call) {
    return value_of_number((double)call->arguments[0].nodes.count);
}

static struct span attribute_of(const struct xpath_call *call, node_id id, const char *name) {
    search_charge(call->search, 3);
    return search_attribute(call->search, id, name);
}

/* The first element with this id, or 0. */
static node_id find_by_id(const struct xpath_call *call, struct span wanted) {
    for (node_id id = 1; id < call->search->dom->count && !call->search->failed; id++) {
        struct span own = attribute_of(call, id, "id");
        if (own.length == wanted.length &&
            search_charge(call->search, own.length / BYTES_PER_STEP) &&
            memcmp(own.start, wanted.start, own.length) == 0)
            return id;
    }
    return 0;
}

static void add_by_ids(struct node_list *out, const struct xpath_call *call, struct span ids) {
    if (!search_charge(call->search, 1 + ids.length))
        return;
    for (struct span word = next_word(&ids); word.length; word = next_word(&ids)) {
        node_id element = find_by_id(call, word);
        if (element)
            search_add_node(call->search, out, element);
    }
}

static struct value run_id(const struct xpath_call *call) {
    struct value *argument = &call->arguments[0];
    struct value found = {.type = VALUE_NODES};
    if (argument->type == VALUE_NODES) {
        for (size_t i = 0; i < argument->nodes.count; i++)
            add_by_ids(&found.nodes, call, dom_value(call->search->dom, argument->nodes.items[i]));
    } else {
        value_convert(argument, VALUE_STRING, call->search);
        add_by_ids(&found.nodes, call, argument->text);
    }
    search_sort_nodes(call->search, &found.nodes);
    return found;
}

/* Without any it is the document, whose names are all empty. */
static node_id first_node(const struct xpath_call *call) {
    const struct node_list *nodes = &call->arguments[0].nodes;
    return nodes->count ? nodes->items[0] : 0;
}

static struct value name_value(const struct xpath_call *call, const char *name) {
    struct span text = span_of(name);
    search_charge(call->search, text.length / BYTES_PER_STEP);
    return value_of_text(text);
}

static struct value run_local_name(const struct xpath_call *call) {
    return name_value(call, dom_local_name(call->search->dom, first_node(call)));
}

static struct value run_name(const struct xpath_call *call) {
    return name_value(call, dom_name(call->search->dom, first_node(call)));
}

static struct value run_namespace_uri(const struct xpath_call *call) {
    return name_value(call, dom_namespace(call->search->dom, first_node(call)));
}

/* For string(), number() and boolean(), whose argument the caller has converted. */
static struct value run_conversion(const struct xpath_call *call) {
    struct value value = call->arguments[0];
    call->arguments[0].owned = NULL;
    return value;
}

static struct value run_not(const struct xpath_call *call) {
    return value_of_boolean(!call->arguments[0].truth);
}

static struct value run_true(const struct xpath_call *call) {
    (void)call;
    return value_of_boolean(true);
}

static struct value run_false(const struct xpath_call *call) {
    (void)call;
    return value_of_boolean(false);
}

static struct value run_lang(const struct xpath_call *call) {
    const struct dom *dom = call->search->dom;
    struct span wanted = call->arguments[0].text;
    for (node_id id = call->focus.node; id; id = dom->nodes[id].parent) {
        struct span own = attribute_of(call, id, "xml:lang");
        if (own.start && !dom_folds_case(dom, id))
            return value_of_boolean(search_charge(call->search, wanted.length) &&
                                    dom_is_language(own, wanted));
    }
    return value_of_boolean(false);
}

static struct value run_sum(const struct xpath_call *call) {
    const struct node_list *nodes = &call->arguments[0].nodes;
    double sum = 0;
    for (size_t i = 0; i < nodes->count && !call->search->failed; i++) {
        struct value term = value_of_text(dom_value(call->search->dom, nodes->items[i]));
        value_convert(&term, VALUE_NUMBER, call->search);
        sum += term.number;
    }
    return value_of_number(sum);
}

static struct value run_floor(const struct xpath_call *call) {
    return value_of_number(floor(call->arguments[0].number));
}

static struct value run_ceiling(const struct xpath_call *call) {
    return value_of_number(ceil(call->arguments[0].number));
}

static struct value run_round(const struct xpath_call *call) {
    return value_of_number(round_half_up(call->arguments[0].number));
}

static const struct xpath_function functions[] = {
    {"last", run_last, .result = VALUE_NUMBER},
    {"position", run_position, .result = VALUE_NUMBER},
    {"count", run_count, VALUE_NUMBER, 1, 1, .first = VALUE_NODES},
    {"id", run_id, VALUE_NODES, 1, 1, .first = VALUE_NODES},
    {"local-name", run_local_name, VALUE_STRING, 0, 1, .first = VALUE_NODES},
    {"name", run_name, VALUE_STRING, 0, 1, .first = VALUE_NODES},
    {"namespace-uri", run_namespace_uri, VALUE_STRING, 0, 1, .first = VALUE_NODES},
    {"string", run_conversion, VALUE_STRING, 0, 1, .first = VALUE_STRING},
    {"concat", run_concat, VALUE_STRING, 2, SIZE_MAX, VALUE_STRING, VALUE_STRING},
    {"starts-with", run_starts_with, VALUE_BOOLEAN, 2, 2, VALUE_STRING, VALUE_STRING},
    {"contains", run_contains, VALUE_BOOLEAN, 2, 2, VALUE_STRING, VALUE_STRING},
    {"substring-before", run_substring_before, VALUE_STRING, 2, 2, VALUE_STRING, VALUE_STRING},
    {"substring-after", run_substring_after, VALUE_STRING, 2, 2, VALUE_STRING, VALUE_STRING},
    {"substring", run_substring, VALUE_STRING, 2, 3, VALUE_STRING, VALUE_NUMBER},
    {"string-length", run_string_length, VALUE_NUMBER, 0, 1, .first = VALUE_STRING},
    {"normalize-space", run_normalize_space, VALUE_STRING, 0, 1, .first = VALUE_STRING},
    {"translate", run_translate, VALUE_STRING, 3, 3, VALUE_STRING, VALUE_STRING},
    {"boolean", run_conversion, VALUE_BOOLEAN, 1, 1, .first = VALUE_BOOLEAN},
    {"not", run_not, VALUE_BOOLEAN, 1, 1, .first = VALUE_BOOLEAN},
    {"true", run_true, .result = VALUE_BOOLEAN},
    {"false", run_false, .result = VALUE_BOOLEAN},
    {"lang", run_lang, VALUE_BOOLEAN, 1, 1, .first = VALUE_STRING},
    {"number", run_conversion, VALUE_NUMBER, 0, 1, .first = VALUE_NUMBER},
    {"sum", run_sum, VALUE_NUMBER, 1, 1, .first = VALUE_NODES},
    {"floor", run_floor, VALUE_NUMBER, 1, 1, .first = VALUE_NUMBER},
    {"ceiling", run_ceiling, VALUE_NUMBER, 1, 1, .first = VALUE_NUMBER},
    {"round", run_round, VALUE_NUMBER, 1, 1, .first = VALUE_NUMBER},
};

const struct xpath_function *xpath_find_function(struct span name) {
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (span_is_exactly(name, functions[i].name))
            return &functions[i];
    return NULL;
}
