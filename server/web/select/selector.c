#include "server/web/select/selector.h"

#include "server/web/select/css/css.h"
#include "server/web/select/xpath/xpath.h"
#include "util/text/unicode.h"

/* It owns an arena. One of the two languages is NULL. */
struct selector {
    const struct css_selector *css;
    const struct xpath *xpath;
};

/* Gathers the values of one selector. */
struct harvest {
    const struct dom *dom;
    const char *attribute, *lower_attribute;
    wds_string_list values;
    struct selector_cost *cost;
    struct arena *arena;
    struct meter meter;
};

static bool check_text(struct cursor *cursor) {
    for (const char *at = cursor->text; *at;) {
        const char *character = at;
        if (unicode_next(&at) == NOT_UTF8)
            return cursor_fail(cursor, character, "it is not UTF-8");
        if (at - cursor->text > MAX_SELECTOR_BYTES)
            return cursor_fail(cursor, character, "it is longer than the limit of %d bytes",
                               MAX_SELECTOR_BYTES);
    }
    return true;
}

static void parse(struct selector *selector, struct cursor *cursor) {
    const char *colon = strchr(cursor->text, ':');
    struct span prefix = {cursor->text, colon ? (size_t)(colon - cursor->text) : 0};
    cursor->at = cursor->text + prefix.length + 1;
    if (span_is(span_trim(prefix), "css"))
        selector->css = css_parse(cursor);
    else if (span_is(span_trim(prefix), "xpath"))
        selector->xpath = xpath_parse(cursor);
    else
        cursor_fail(cursor, cursor->text, "it must start with \"css:\" or \"xpath:\"");
}

struct selector *selector_compile(const char *text, struct diagnostics *diag) {
    struct selector *selector = arena_owner_new(sizeof *selector);
    if (!selector) {
        FAIL_NO_MEMORY(diag);
        return NULL;
    }
    struct cursor cursor = {.arena = arena_of_owner(selector), .diag = diag};
    cursor.text = cursor_copy(&cursor, span_of(text)); /* the parsed form points into it */
    if (cursor.text && check_text(&cursor))
        parse(selector, &cursor);
    if (cursor.failed) {
        selector_free(selector);
        return NULL;
    }
    return selector;
}

void selector_free(struct selector *selector) { arena_owner_free(selector); }

static bool make_room(struct harvest *harvest, size_t count) {
    if (harvest->meter.failed)
        return false;
    harvest->values.items = arena_array(harvest->arena, count, sizeof(char *));
    if (!harvest->values.items)
        meter_fail_memory(&harvest->meter);
    return meter_charge(&harvest->meter, count * sizeof(char *));
}

static void add_value(struct harvest *harvest, struct span value) {
    struct selector_cost *cost = harvest->cost;
    cost->values++;
    cost->bytes += value.length;
    if (cost->values > MAX_RESULT_VALUES || cost->bytes > MAX_RESULT_BYTES) {
        meter_fail_size(&harvest->meter);
        return;
    }
    const char *copy = span_copy(harvest->arena, value);
    if (copy)
        harvest->values.items[harvest->values.count++] = copy;
    else
        meter_fail_memory(&harvest->meter);
}

/* Its start is NULL if the node gives no value. */
static struct span value_of(struct harvest *harvest, node_id id) {
    const struct dom *dom = harvest->dom;
    const struct node *node = &dom->nodes[id];
    if (node->kind == NODE_ATTRIBUTE)
        return tree_value(dom, id);
    if (harvest->attribute && (node->kind == NODE_ELEMENT || node->kind == NODE_DOCUMENT)) {
        meter_charge(&harvest->meter, 2 * (size_t)node->attribute_count);
        bool folds = tree_folds_case(dom, id);
        return tree_attribute(dom, id, folds ? harvest->lower_attribute : harvest->attribute);
    }
    struct span trimmed = span_trim(tree_value(dom, id));
    meter_charge(&harvest->meter, node->length - trimmed.length);
    return trimmed;
}

static void add_nodes(struct harvest *harvest, const struct node_list *nodes) {
    if (!make_room(harvest, nodes->count))
        return;
    for (size_t i = 0; i < nodes->count && !harvest->meter.failed; i++) {
        struct span value = value_of(harvest, nodes->items[i]);
        if (value.start)
            add_value(harvest, value);
    }
}

static void select_by_css(struct harvest *harvest, const struct css_selector *css) {
    struct node_list nodes = css_select(css, harvest->dom, &harvest->meter);
    add_nodes(harvest, &nodes);
    node_list_free(&nodes);
}

static void select_by_xpath(struct harvest *harvest, const struct xpath *xpath) {
    struct value result = xpath_evaluate(xpath, harvest->dom, &harvest->meter);
    if (result.type == VALUE_NODES)
        add_nodes(harvest, &result.nodes);
    else if (make_room(harvest, 1))
        add_value(harvest, result.text);
    value_free(&result);
}

bool selector_select(wds_string_list *out, const struct selector *selector, const struct dom *dom,
                     const char *attribute, struct selector_cost *cost, struct arena *arena,
                     struct diagnostics *diag) {
    struct harvest harvest = {.dom = dom,
                              .attribute = attribute,
                              .cost = cost,
                              .arena = arena,
                              .meter = {.steps = cost->steps, .diag = diag}};
    if (attribute) {
        harvest.lower_attribute = span_copy_lower(arena, span_of(attribute));
        if (!harvest.lower_attribute)
            return FAIL_NO_MEMORY(diag);
    }
    if (selector->css)
        select_by_css(&harvest, selector->css);
    else
        select_by_xpath(&harvest, selector->xpath);
    cost->steps = harvest.meter.steps;
    if (harvest.meter.failed)
        return false;
    *out = harvest.values;
    return true;
}
