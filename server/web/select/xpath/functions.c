#include "server/web/select/xpath/functions.h"

#include "server/web/select/xpath/text_functions.h"

#include <math.h>

static struct value run_last(const struct call *call) {
    return value_of_number((double)call->focus.size);
}

static struct value run_position(const struct call *call) {
    return value_of_number((double)call->focus.position);
}

static struct value run_count(const struct call *call) {
    return value_of_number((double)call->arguments[0].nodes.count);
}

static struct span attribute_of(const struct call *call, node_id id, const char *name) {
    meter_charge(call->meter, 3 + 2 * (size_t)call->dom->nodes[id].attribute_count);
    return tree_attribute(call->dom, id, name);
}

/* The first element with this id, or 0. */
static node_id find_by_id(const struct call *call, struct span wanted) {
    for (node_id id = 1; id < call->dom->count && !call->meter->failed; id++) {
        struct span own = attribute_of(call, id, "id");
        if (own.length == wanted.length && meter_charge(call->meter, own.length / BYTES_PER_STEP) &&
            memcmp(own.start, wanted.start, own.length) == 0)
            return id;
    }
    return 0;
}

static void add_by_ids(struct node_list *out, const struct call *call, struct span ids) {
    if (!meter_charge(call->meter, 1 + ids.length))
        return;
    for (struct span word = xpath_next_word(&ids); word.length; word = xpath_next_word(&ids)) {
        node_id element = find_by_id(call, word);
        if (element)
            node_list_add(out, element, call->meter);
    }
}

static struct value run_id(const struct call *call) {
    struct value *argument = &call->arguments[0];
    struct value found = {.type = VALUE_NODES};
    if (argument->type == VALUE_NODES) {
        for (size_t i = 0; i < argument->nodes.count; i++)
            add_by_ids(&found.nodes, call, tree_value(call->dom, argument->nodes.items[i]));
    } else {
        value_convert(argument, VALUE_STRING, call->dom, call->meter);
        add_by_ids(&found.nodes, call, argument->text);
    }
    node_list_sort(&found.nodes, call->meter);
    return found;
}

/* Without any it is the document, whose names are all empty. */
static node_id first_node(const struct call *call) {
    const struct node_list *nodes = &call->arguments[0].nodes;
    return nodes->count ? nodes->items[0] : 0;
}

static struct value name_value(const struct call *call, const char *name) {
    struct span text = span_of(name);
    meter_charge(call->meter, text.length / BYTES_PER_STEP);
    return value_of_text(text);
}

static struct value run_local_name(const struct call *call) {
    return name_value(call, tree_local_name(call->dom, first_node(call)));
}

static struct value run_name(const struct call *call) {
    return name_value(call, tree_name(call->dom, first_node(call)));
}

static struct value run_namespace_uri(const struct call *call) {
    return name_value(call, tree_namespace(call->dom, first_node(call)));
}

/* For string(), number() and boolean(), whose argument the caller has converted. */
static struct value run_conversion(const struct call *call) {
    struct value value = call->arguments[0];
    call->arguments[0].owned = NULL;
    return value;
}

static struct value run_not(const struct call *call) {
    return value_of_boolean(!call->arguments[0].truth);
}

static struct value run_true(const struct call *call) {
    (void)call;
    return value_of_boolean(true);
}

static struct value run_false(const struct call *call) {
    (void)call;
    return value_of_boolean(false);
}

static struct span language_of_focus(const struct call *call) {
    for (node_id id = call->focus.node; id; id = call->dom->nodes[id].parent) {
        struct span language = attribute_of(call, id, "xml:lang");
        if (language.start && !tree_folds_case(call->dom, id))
            return language;
    }
    return (struct span){0};
}

static struct value run_lang(const struct call *call) {
    struct span own = language_of_focus(call);
    struct span wanted = call->arguments[0].text;
    if (!own.start || own.length < wanted.length || !meter_charge(call->meter, wanted.length))
        return value_of_boolean(false);
    if (!span_equals((struct span){own.start, wanted.length}, wanted))
        return value_of_boolean(false);
    return value_of_boolean(own.length == wanted.length || own.start[wanted.length] == '-');
}

static struct value run_sum(const struct call *call) {
    const struct node_list *nodes = &call->arguments[0].nodes;
    double sum = 0;
    for (size_t i = 0; i < nodes->count && !call->meter->failed; i++) {
        struct value term = value_of_text(tree_value(call->dom, nodes->items[i]));
        value_convert(&term, VALUE_NUMBER, call->dom, call->meter);
        sum += term.number;
    }
    return value_of_number(sum);
}

static struct value run_floor(const struct call *call) {
    return value_of_number(floor(call->arguments[0].number));
}

static struct value run_ceiling(const struct call *call) {
    return value_of_number(ceil(call->arguments[0].number));
}

static struct value run_round(const struct call *call) {
    return value_of_number(xpath_round(call->arguments[0].number));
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
    {"concat", xpath_concat, VALUE_STRING, 2, SIZE_MAX, VALUE_STRING, VALUE_STRING},
    {"starts-with", xpath_starts_with, VALUE_BOOLEAN, 2, 2, VALUE_STRING, VALUE_STRING},
    {"contains", xpath_contains, VALUE_BOOLEAN, 2, 2, VALUE_STRING, VALUE_STRING},
    {"substring-before", xpath_substring_before, VALUE_STRING, 2, 2, VALUE_STRING, VALUE_STRING},
    {"substring-after", xpath_substring_after, VALUE_STRING, 2, 2, VALUE_STRING, VALUE_STRING},
    {"substring", xpath_substring, VALUE_STRING, 2, 3, VALUE_STRING, VALUE_NUMBER},
    {"string-length", xpath_string_length, VALUE_NUMBER, 0, 1, .first = VALUE_STRING},
    {"normalize-space", xpath_normalize_space, VALUE_STRING, 0, 1, .first = VALUE_STRING},
    {"translate", xpath_translate, VALUE_STRING, 3, 3, VALUE_STRING, VALUE_STRING},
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
