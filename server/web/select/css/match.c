/* Matches on all nodes at once: each test and each combinator is one pass over a set. There is no
 * backtracking, so the cost is the selector's length times the page's. */
#include "server/web/select/css/match.h"

#include "server/web/select/css/css.h"

#include <stdlib.h>

/* A pass that reads only the flags of so many nodes counts as one step. */
enum { FLAGS_PER_STEP = 4 };

static bool *match_list(const struct matcher *matcher, const struct css_selector *list,
                        bool is_relative);

static bool charge_pass(const struct matcher *matcher) {
    return meter_charge(matcher->meter, matcher->dom->count / FLAGS_PER_STEP);
}

static bool is_empty(const struct matcher *matcher, const bool *set) {
    return memchr(set, true, matcher->dom->count) == NULL;
}

static void keep_passing(const struct matcher *matcher, bool *set, const struct css_test *test) {
    node_id count = matcher->dom->count;
    for (node_id id = 0; id < count; id++)
        if (set[id])
            set[id] = meter_charge(matcher->meter, 1) && css_passes(matcher, test, id);
}

static void keep_by_arguments(const struct matcher *matcher, bool *set,
                              const struct css_test *test) {
    bool *matches = match_list(matcher, test->arguments, test->kind == CSS_HAS);
    if (!matches)
        return;
    bool wanted = test->kind != CSS_NOT;
    for (node_id id = 0; id < matcher->dom->count; id++)
        set[id] = set[id] && matches[id] == wanted;
    if (test->kind == CSS_NTH)
        css_keep_nth(matcher, set, &test->nth, matches);
    free(matches);
}

static void keep_test(const struct matcher *matcher, bool *set, const struct css_test *test) {
    if (test->arguments)
        keep_by_arguments(matcher, set, test);
    else if (test->kind == CSS_NTH)
        css_keep_nth(matcher, set, &test->nth, NULL);
    else if (test->kind == CSS_LANG)
        css_keep_language(matcher, set, test->value);
    else if (test->kind == CSS_CHECKED)
        css_keep_checked(matcher, set);
    else if (test->kind == CSS_DISABLED || test->kind == CSS_ENABLED)
        css_keep_controls(matcher, set, test->kind == CSS_DISABLED);
    else
        keep_passing(matcher, set, test);
}

/* False if nothing is left, or the meter has failed. */
static bool keep_compound(const struct matcher *matcher, bool *set,
                          const struct css_compound *compound) {
    for (const struct css_test *test = compound->tests; test; test = test->next) {
        if (!charge_pass(matcher))
            return false;
        keep_test(matcher, set, test);
        if (is_empty(matcher, set))
            return false;
    }
    return !matcher->meter->failed;
}

static node_id link_of(const struct node *node, enum css_combinator combinator) {
    bool is_upward = combinator == CSS_DESCENDANT || combinator == CSS_CHILD;
    return is_upward ? node->parent : node->previous;
}

/* Whether the combinator reaches on past this node. "+" passes over texts and comments. */
static bool reaches_past(const struct node *node, enum css_combinator combinator) {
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
static void cross(const struct matcher *matcher, bool *set, enum css_combinator combinator,
                  bool to_the_right) {
    const struct dom *dom = matcher->dom;
    meter_charge(matcher->meter, dom->count);
    bool *reached = css_new_set(matcher);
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
static bool match_selector(const struct matcher *matcher, bool *set,
                           const struct css_selector *selector) {
    for (const struct css_compound *each = selector->first; each; each = each->next) {
        if (each->previous)
            cross(matcher, set, each->combinator, true);
        if (!keep_compound(matcher, set, each))
            return false;
    }
    return true;
}

/* Narrows a full set to the nodes from which an argument of :has leads to a match. */
static bool match_relative(const struct matcher *matcher, bool *set,
                           const struct css_selector *selector) {
    for (const struct css_compound *each = selector->last; each; each = each->previous) {
        if (!keep_compound(matcher, set, each))
            return false;
        cross(matcher, set, each->combinator, false);
    }
    return true;
}

/* A set for free(); NULL once the meter has failed. */
static bool *match_list(const struct matcher *matcher, const struct css_selector *list,
                        bool is_relative) {
    node_id count = matcher->dom->count;
    bool *all = css_new_set(matcher);
    bool *set = css_new_set(matcher);
    for (; all && set && list && charge_pass(matcher); list = list->next) {
        memset(set, true, count);
        bool found =
            is_relative ? match_relative(matcher, set, list) : match_selector(matcher, set, list);
        for (node_id id = 0; found && id < count; id++)
            all[id] |= set[id];
    }
    free(set);
    if (matcher->meter->failed) {
        free(all);
        return NULL;
    }
    return all;
}

struct node_list css_select(const struct css_selector *list, const struct dom *dom,
                            struct meter *meter) {
    struct node_list nodes = {0};
    bool *set = match_list(&(struct matcher){dom, meter}, list, false);
    for (node_id id = 0; set && id < dom->count; id++)
        if (set[id])
            node_list_add(&nodes, id, meter);
    free(set);
    return nodes;
}
