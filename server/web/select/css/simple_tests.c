/* The tests that look at one element alone. */
#include "server/web/select/css/match.h"
#include "server/web/select/css/tokens.h"

enum { STEPS_PER_ATTRIBUTE = 2 };

struct span css_attribute(const struct matcher *matcher, node_id element, const char *name) {
    size_t count = matcher->dom->nodes[element].attribute_count;
    meter_charge(matcher->meter, count * STEPS_PER_ATTRIBUTE);
    return tree_attribute(matcher->dom, element, name);
}

/* Whether `part` stands in the text at this offset, which leaves room for it. */
static bool stands_at(struct meter *meter, struct span text, size_t offset, struct span part,
                      bool any_case) {
    size_t same = 0;
    for (const char *at = text.start + offset; same < part.length; same++) {
        char wanted = part.start[same];
        if (any_case ? ascii_lower(at[same]) != ascii_lower(wanted) : at[same] != wanted)
            break;
    }
    meter_charge(meter, 1 + same);
    return same == part.length;
}

static bool has_word(struct meter *meter, struct span text, struct span word, bool any_case) {
    meter_charge(meter, text.length / 2);
    for (size_t start = 0; start < text.length;) {
        size_t end = start;
        while (end < text.length && !css_is_space(text.start[end]))
            end++;
        if (end - start == word.length && stands_at(meter, text, start, word, any_case))
            return true;
        start = end + 1;
    }
    return false;
}

static bool contains(struct meter *meter, struct span text, struct span part, bool any_case) {
    for (size_t offset = 0; offset + part.length <= text.length && !meter->failed; offset++)
        if (stands_at(meter, text, offset, part, any_case))
            return true;
    return false;
}

static bool compare(struct meter *meter, struct span text, enum css_comparison comparison,
                    struct span wanted, bool any_case) {
    if (!text.start || text.length < wanted.length)
        return false;
    size_t spare = text.length - wanted.length;
    switch (comparison) {
    case CSS_PRESENT:
        return true;
    case CSS_EQUALS:
        return spare == 0 && stands_at(meter, text, 0, wanted, any_case);
    case CSS_DASH_PREFIX:
        return (spare == 0 || text.start[wanted.length] == '-') &&
               stands_at(meter, text, 0, wanted, any_case);
    case CSS_HAS_WORD:
        return wanted.length > 0 && has_word(meter, text, wanted, any_case);
    case CSS_STARTS_WITH:
        return wanted.length > 0 && stands_at(meter, text, 0, wanted, any_case);
    case CSS_ENDS_WITH:
        return wanted.length > 0 && stands_at(meter, text, spare, wanted, any_case);
    case CSS_CONTAINS:
        return wanted.length > 0 && contains(meter, text, wanted, any_case);
    }
    return false;
}

/* For an element or an attribute. In an HTML page even the names of SVG match in any case. */
static bool has_name(const struct matcher *matcher, const struct css_test *test, node_id id) {
    const struct dom *dom = matcher->dom;
    if (!test->in_any_namespace && *tree_namespace(dom, id))
        return false;
    if (!test->name)
        return true;
    const char *name = tree_local_name(dom, id);
    if (ascii_lower(*name) != *test->lower_name)
        return false;
    meter_charge(matcher->meter, 1 + test->name_length / 2);
    return dom->is_xml ? strcmp(name, test->name) == 0 : ascii_same_word(name, test->name);
}

static bool has_attribute(const struct matcher *matcher, const struct css_test *test,
                          node_id element) {
    const struct dom *dom = matcher->dom;
    bool any_case = test->value_case == CSS_ANY_CASE ||
                    (test->value_case == CSS_ANY_CASE_IN_HTML && tree_folds_case(dom, element));
    for (node_id id = element + 1; id < tree_content_start(dom, element); id++) {
        meter_charge(matcher->meter, 1);
        if (has_name(matcher, test, id) &&
            compare(matcher->meter, tree_value(dom, id), test->comparison, test->value, any_case))
            return true;
    }
    return false;
}

static bool is_empty(const struct matcher *matcher, node_id element) {
    const struct dom *dom = matcher->dom;
    for (node_id id = tree_first_child(dom, element); id; id = tree_next_sibling(dom, id)) {
        meter_charge(matcher->meter, 1);
        if (dom->nodes[id].kind == NODE_ELEMENT || dom->nodes[id].kind == NODE_TEXT)
            return false;
    }
    return true;
}

static bool is_link(const struct matcher *matcher, node_id id) {
    const struct dom *dom = matcher->dom;
    meter_charge(matcher->meter, 4);
    if (tree_is_html(dom, id, "a") || tree_is_html(dom, id, "area"))
        return css_attribute(matcher, id, "href").start != NULL;
    if (strcmp(tree_local_name(dom, id), "a") != 0 ||
        strcmp(tree_namespace(dom, id), SVG_NAMESPACE) != 0)
        return false;
    return css_attribute(matcher, id, "href").start ||
           css_attribute(matcher, id, "xlink:href").start;
}

bool css_passes(const struct matcher *matcher, const struct css_test *test, node_id id) {
    const struct dom *dom = matcher->dom;
    switch (test->kind) {
    case CSS_TYPE:
        return tree_is_element(dom, id) && has_name(matcher, test, id);
    case CSS_ID:
        return compare(matcher->meter, css_attribute(matcher, id, "id"), CSS_EQUALS, test->value,
                       dom->has_quirks);
    case CSS_CLASS:
        return compare(matcher->meter, css_attribute(matcher, id, "class"), CSS_HAS_WORD,
                       test->value, dom->has_quirks);
    case CSS_ATTRIBUTE:
        return has_attribute(matcher, test, id);
    case CSS_ROOT:
        return dom->nodes[id].parent == 0;
    case CSS_EMPTY:
        return is_empty(matcher, id);
    case CSS_LINK:
        return is_link(matcher, id);
    default:
        return false;
    }
}
