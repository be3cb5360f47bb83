#include "server/web/select/selector.h"

#include "server/web/select/css.h"
#include "server/web/select/xpath.h"
#include "util/text/unicode.h"

/* It owns an arena. One of the two languages is NULL. */
struct selector {
    const struct css_selector *css;
    const struct xpath *xpath;
};

/* Gathers the values of one selector. */
struct results {
    const char *attribute, *lower_attribute;
    wds_string_list values;
    struct selector_cost *cost;
    struct arena *arena;
    struct search search;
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
    cursor.text = arena_text(cursor.arena, text); /* the parsed form points into it */
    if (cursor.text && check_text(&cursor))
        parse(selector, &cursor);
    if (!cursor.failed && !cursor.arena->failed)
        return selector;
    if (!cursor.failed)
        FAIL_NO_MEMORY(diag);
    selector_free(selector);
    return NULL;
}

void selector_free(struct selector *selector) { arena_owner_free(selector); }

static bool make_room(struct results *results, size_t count) {
    if (results->search.failed)
        return false;
    results->values.items = arena_array(results->arena, count, sizeof(char *));
    if (!results->values.items)
        search_fail_memory(&results->search);
    return search_charge(&results->search, count * sizeof(char *));
}

static void add_value(struct results *results, struct span value) {
    struct selector_cost *cost = results->cost;
    cost->values++;
    cost->bytes += value.length;
    if (cost->values > MAX_RESULT_VALUES || cost->bytes > MAX_RESULT_BYTES) {
        search_fail_size(&results->search);
        return;
    }
    const char *copy = span_copy(results->arena, value);
    if (copy)
        results->values.items[results->values.count++] = copy;
    else
        search_fail_memory(&results->search);
}

/* Its start is NULL if the node gives no value. */
static struct span value_of(struct results *results, node_id id) {
    const struct dom *dom = results->search.dom;
    const struct dom_node *node = &dom->nodes[id];
    if (node->kind == NODE_ATTRIBUTE)
        return dom_value(dom, id);
    if (results->attribute && (node->kind == NODE_ELEMENT || node->kind == NODE_DOCUMENT)) {
        bool folds = dom_folds_case(dom, id);
        return search_attribute(&results->search, id,
                                folds ? results->lower_attribute : results->attribute);
    }
    struct span trimmed = span_trim(dom_value(dom, id));
    search_charge(&results->search, node->length - trimmed.length);
    return trimmed;
}

static void add_nodes(struct results *results, const struct node_list *nodes) {
    if (!make_room(results, nodes->count))
        return;
    for (size_t i = 0; i < nodes->count && !results->search.failed; i++) {
        struct span value = value_of(results, nodes->items[i]);
        if (value.start)
            add_value(results, value);
    }
}

bool selector_select(wds_string_list *out, const struct selector *selector, const struct dom *dom,
                     const char *attribute, struct selector_cost *cost, struct arena *arena,
                     struct diagnostics *diag) {
    struct results results = {.attribute = attribute,
                              .cost = cost,
                              .arena = arena,
                              .search = {.dom = dom, .steps = cost->steps, .diag = diag}};
    if (attribute) {
        results.lower_attribute = span_copy_lower(arena, span_of(attribute));
        if (!results.lower_attribute)
            return FAIL_NO_MEMORY(diag);
    }
    struct value found = {.type = VALUE_NODES};
    if (selector->css)
        found.nodes = css_select(selector->css, &results.search);
    else
        found = xpath_evaluate(selector->xpath, &results.search);
    if (found.type == VALUE_NODES)
        add_nodes(&results, &found.nodes);
    else if (make_room(&results, 1))
        add_value(&results, found.text);
    value_free(&found);
    cost->steps = results.search.steps;
    cost->missed_namespace = results.search.missed_namespace;
    if (results.search.failed)
        return false;
    *out = results.values;
    return true;
}
