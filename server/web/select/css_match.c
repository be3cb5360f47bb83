/* Matches on all nodes at once: each test and each combinator is one pass over a set, which is an
 * array of dom->count flags. There is no backtracking, so the cost is the selector's length times
 * the page's. */
#include "server/web/select/css.h"

#include <stdlib.h>

/* The tests that look at one element alone. */

/* Whether `part` stands in the text at this offset, which leaves room for it. */
static bool stands_at(struct search *search, struct span text, size_t offset, struct span part,
                      bool any_case) {
    size_t same = 0;
    for (const char *at = text.start + offset; same < part.length; same++) {
        char wanted = part.start[same];
        if (any_case ? ascii_lower(at[same]) != ascii_lower(wanted) : at[same] != wanted)
            break;
    }
    search_charge(search, 1 + same);
    return same == part.length;
}

static bool has_word(struct search *search, struct span text, struct span word, bool any_case) {
    search_charge(search, text.length / 2);
    for (size_t start = 0; start < text.length;) {
        size_t end = start;
        while (end < text.length && !dom_is_space(text.start[end]))
            end++;
        if (end - start == word.length && stands_at(search, text, start, word, any_case))
            return true;
        start = end + 1;
    }
    return false;
}

static bool contains(struct search *search, struct span text, struct span part, bool any_case) {
    for (size_t offset = 0; offset + part.length <= text.length && !search->failed; offset++)
        if (stands_at(search, text, offset, part, any_case))
            return true;
    return false;
}

static bool compare(struct search *search, struct span text, enum css_comparison comparison,
                    struct span wanted, bool any_case) {
    if (!text.start || text.length < wanted.length)
        return false;
    size_t spare = text.length - wanted.length;
    switch (comparison) {
    case CSS_PRESENT:
        return true;
    case CSS_EQUALS:
        return spare == 0 && stands_at(search, text, 0, wanted, any_case);
    case CSS_DASH_PREFIX:
        return (spare == 0 || text.start[wanted.length] == '-') &&
               stands_at(search, text, 0, wanted, any_case);
    case CSS_HAS_WORD:
        return wanted.length > 0 && has_word(search, text, wanted, any_case);
    case CSS_STARTS_WITH:
        return wanted.length > 0 && stands_at(search, text, 0, wanted, any_case);
    case CSS_ENDS_WITH:
        return wanted.length > 0 && stands_at(search, text, spare, wanted, any_case);
    case CSS_CONTAINS:
        return wanted.length > 0 && contains(search, text, wanted, any_case);
    }
    return false;
}

/* For an element or an attribute. In an HTML page even the names of SVG match in any case. */
static bool has_name(struct search *search, const struct css_test *test, node_id id) {
    const struct dom *dom = search->dom;
    if (!test->in_any_namespace && *dom_namespace(dom, id))
        return false;
    if (!test->name)
        return true;
    const char *name = dom_local_name(dom, id);
    if (ascii_lower(*name) != *test->lower_name)
        return false;
    search_charge(search, 1 + test->name_length / 2);
    return dom->is_xml ? strcmp(name, test->name) == 0 : text_same_word(name, test->name);
}

static bool has_attribute(struct search *search, const struct css_test *test, node_id element) {
    const struct dom *dom = search->dom;
    bool any_case = test->value_case == CSS_ANY_CASE ||
                    (test->value_case == CSS_ANY_CASE_IN_HTML && dom_folds_case(dom, element));
    for (node_id id = element + 1; id < dom_content_start(dom, element); id++) {
        search_charge(search, 1);
        if (has_name(search, test, id) &&
            compare(search, dom_value(dom, id), test->comparison, test->value, any_case))
            return true;
    }
    return false;
}

static bool is_empty(struct search *search, node_id element) {
    const struct dom *dom = search->dom;
    for (node_id id = dom_first_child(dom, element); id; id = dom_next_sibling(dom, id)) {
        search_charge(search, 1);
        if (dom->nodes[id].kind == NODE_ELEMENT || dom->nodes[id].kind == NODE_TEXT)
            return false;
    }
    return true;
}

static bool is_link(struct search *search, node_id id) {
    const struct dom *dom = search->dom;
    search_charge(search, 4);
    if (dom_is_html(dom, id, "a") || dom_is_html(dom, id, "area"))
        return search_attribute(search, id, "href").start != NULL;
    if (strcmp(dom_local_name(dom, id), "a") != 0 ||
        strcmp(dom_namespace(dom, id), SVG_NAMESPACE) != 0)
        return false;
    return search_attribute(search, id, "href").start ||
           search_attribute(search, id, "xlink:href").start;
}

/* Only a CSS_TYPE may be given a node that is no element. */
static bool passes(struct search *search, const struct css_test *test, node_id id) {
    const struct dom *dom = search->dom;
    switch (test->kind) {
    case CSS_TYPE:
        return dom_is_element(dom, id) && has_name(search, test, id);
    case CSS_ID:
        return compare(search, search_attribute(search, id, "id"), CSS_EQUALS, test->value,
                       dom->has_quirks);
    case CSS_CLASS:
        return compare(search, search_attribute(search, id, "class"), CSS_HAS_WORD, test->value,
                       dom->has_quirks);
    case CSS_ATTRIBUTE:
        return has_attribute(search, test, id);
    case CSS_ROOT:
        return dom->nodes[id].parent == 0;
    case CSS_EMPTY:
        return is_empty(search, id);
    case CSS_LINK:
        return is_link(search, id);
    default:
        return false;
    }
}

/* :nth-child and the like: an element's place among its siblings. */

struct counting {
    struct search *search;
    const struct css_nth *nth;
    const bool *counted;
    bool from_end;
    uint32_t *places; /* 0 while unknown */
};

static bool same_string(struct search *search, uint32_t a, uint32_t b) {
    if (a == b)
        return true;
    const char *left = search->dom->strings + a;
    const char *right = search->dom->strings + b;
    size_t same = 0;
    while (left[same] && left[same] == right[same])
        same++;
    search_charge(search, 1 + same / 2);
    return left[same] == right[same];
}

static bool counts_for(const struct counting *counting, node_id sibling, node_id element) {
    struct search *search = counting->search;
    if (!dom_is_element(search->dom, sibling))
        return false;
    if (counting->counted)
        return counting->counted[sibling];
    if (!counting->nth->of_type)
        return true;
    const struct node_name *a = &search->dom->nodes[sibling].name;
    const struct node_name *b = &search->dom->nodes[element].name;
    return same_string(search, a->local, b->local) && same_string(search, a->uri, b->uri);
}

static node_id sibling_before(const struct counting *counting, node_id id) {
    const struct dom *dom = counting->search->dom;
    return counting->from_end ? dom_next_sibling(dom, id) : dom->nodes[id].previous;
}

/* Counts only as far as the nearest sibling whose place is known. */
static uint32_t place_of(const struct counting *counting, node_id element) {
    uint32_t place = 1;
    for (node_id id = sibling_before(counting, element); id; id = sibling_before(counting, id)) {
        if (!search_charge(counting->search, 2))
            break;
        if (!counts_for(counting, id, element))
            continue;
        if (counting->places[id])
            return place + counting->places[id];
        place++;
    }
    return place;
}

static bool is_wanted(const struct css_nth *nth, uint32_t place) {
    int64_t distance = place - nth->offset;
    if (nth->step == 0)
        return distance == 0;
    return distance % nth->step == 0 && distance / nth->step >= 0;
}

static void keep_by_place(struct counting counting, bool *set) {
    node_id count = counting.search->dom->count;
    search_charge(counting.search, count);
    counting.places = search_alloc(counting.search, count * sizeof *counting.places);
    if (!counting.places)
        return;
    for (node_id i = 0; i < count; i++) {
        node_id id = counting.from_end ? count - 1 - i : i;
        if (!set[id])
            continue;
        counting.places[id] = place_of(&counting, id);
        set[id] = is_wanted(counting.nth, counting.places[id]);
    }
    free(counting.places);
}

/* Only the elements in `counted` have a place, unless that is NULL. */
static void keep_nth(struct search *search, bool *set, const struct css_nth *nth,
                     const bool *counted) {
    if (nth->from_start)
        keep_by_place((struct counting){search, nth, counted, .from_end = false}, set);
    if (nth->from_end)
        keep_by_place((struct counting){search, nth, counted, .from_end = true}, set);
}

/* Whole selectors. */

/* A pass that reads only the flags of so many nodes counts as one step. */
enum { FLAGS_PER_STEP = 4 };

static bool *match_list(struct search *search, const struct css_selector *list, bool is_relative);

static bool charge_pass(struct search *search) {
    return search_charge(search, search->dom->count / FLAGS_PER_STEP);
}

static void keep_passing(struct search *search, bool *set, const struct css_test *test) {
    node_id count = search->dom->count;
    for (node_id id = 0; id < count; id++)
        if (set[id])
            set[id] = search_charge(search, 1) && passes(search, test, id);
}

static void keep_by_arguments(struct search *search, bool *set, const struct css_test *test) {
    bool *matches = match_list(search, test->arguments, test->kind == CSS_HAS);
    if (!matches)
        return;
    bool wanted = test->kind != CSS_NOT;
    for (node_id id = 0; id < search->dom->count; id++)
        set[id] = set[id] && matches[id] == wanted;
    if (test->kind == CSS_NTH)
        keep_nth(search, set, &test->nth, matches);
    free(matches);
}

static void keep_test(struct search *search, bool *set, const struct css_test *test) {
    if (test->arguments)
        keep_by_arguments(search, set, test);
    else if (test->kind == CSS_NTH)
        keep_nth(search, set, &test->nth, NULL);
    else if (test->kind == CSS_LANG)
        css_keep_language(search, set, test->value);
    else if (test->kind == CSS_CHECKED)
        css_keep_checked(search, set);
    else if (test->kind == CSS_DISABLED || test->kind == CSS_ENABLED)
        css_keep_controls(search, set, test->kind == CSS_DISABLED);
    else
        keep_passing(search, set, test);
}

/* False if nothing is left, or the search has failed. */
static bool keep_compound(struct search *search, bool *set, const struct css_compound *compound) {
    for (const struct css_test *test = compound->tests; test; test = test->next) {
        if (!charge_pass(search))
            return false;
        keep_test(search, set, test);
        if (!memchr(set, true, search->dom->count))
            return false;
    }
    return !search->failed;
}

static node_id link_of(const struct dom_node *node, enum css_combinator combinator) {
    bool is_upward = combinator == CSS_DESCENDANT || combinator == CSS_CHILD;
    return is_upward ? node->parent : node->previous;
}

/* Whether the combinator reaches on past this node. "+" passes over texts and comments. */
static bool reaches_past(const struct dom_node *node, enum css_combinator combinator) {
    if (combinator == CSS_NEXT_SIBLING)
        return node->kind != NODE_ELEMENT;
    return combinator != CSS_CHILD;
}

/* Fills the empty set `right` with the nodes that can stand to the right of one in `left`. */
static void step_right(const struct dom *dom, bool *right, const bool *left,
                       enum css_combinator combinator) {
    for (node_id id = 1; id < dom->count; id++) {
        node_id link = link_of(&dom->nodes[id], combinator);
        right[id] = left[link] || (right[link] && reaches_past(&dom->nodes[link], combinator));
    }
}

/* Fills the empty set `left` with the nodes that can stand to the left of one in `right`. */
static void step_left(const struct dom *dom, bool *left, const bool *right,
                      enum css_combinator combinator) {
    for (node_id id = dom->count - 1; id > 0; id--)
        if (right[id] || (left[id] && reaches_past(&dom->nodes[id], combinator)))
            left[link_of(&dom->nodes[id], combinator)] = true;
}

/* Replaces the set by the nodes on one side of the combinator. They need not be elements. */
static void cross_combinator(struct search *search, bool *set, enum css_combinator combinator,
                             bool to_the_right) {
    const struct dom *dom = search->dom;
    search_charge(search, dom->count);
    bool *reached = search_alloc(search, search->dom->count);
    if (!reached)
        return;
    if (to_the_right)
        step_right(dom, reached, set, combinator);
    else
        step_left(dom, reached, set, combinator);
    memcpy(set, reached, dom->count);
    free(reached);
}

/* Narrows a full set to the elements that match. False if there are none. */
static bool match_selector(struct search *search, bool *set, const struct css_selector *selector) {
    for (const struct css_compound *each = selector->first; each; each = each->next) {
        if (each->previous)
            cross_combinator(search, set, each->combinator, true);
        if (!keep_compound(search, set, each))
            return false;
    }
    return true;
}

/* Narrows a full set to the nodes from which an argument of :has leads to a match. */
static bool match_relative(struct search *search, bool *set, const struct css_selector *selector) {
    for (const struct css_compound *each = selector->last; each; each = each->previous) {
        if (!keep_compound(search, set, each))
            return false;
        cross_combinator(search, set, each->combinator, false);
    }
    return true;
}

/* A set for free(); NULL once the search has failed. */
static bool *match_list(struct search *search, const struct css_selector *list, bool is_relative) {
    node_id count = search->dom->count;
    bool *all = search_alloc(search, search->dom->count);
    bool *set = search_alloc(search, search->dom->count);
    for (; all && set && list && charge_pass(search); list = list->next) {
        memset(set, true, count);
        bool found =
            is_relative ? match_relative(search, set, list) : match_selector(search, set, list);
        for (node_id id = 0; found && id < count; id++)
            all[id] |= set[id];
    }
    free(set);
    if (search->failed) {
        free(all);
        return NULL;
    }
    return all;
}

struct node_list css_select(const struct css_selector *list, struct search *search) {
    struct node_list nodes = {0};
    bool *set = match_list(search, list, false);
    for (node_id id = 0; set && id < search->dom->count; id++)
        if (set[id])
            search_add_node(search, &nodes, id);
    free(set);
    return nodes;
}
