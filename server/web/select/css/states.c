/* The states that HTML derives from the elements around one: its language, and whether it is
 * checked or disabled. */
#include "server/web/select/css/match.h"
#include "server/web/select/node_list.h"

#include <stdlib.h>

enum { STEPS_PER_NODE = 4 }; /* each pass here compares several names */

static bool charge_pass(const struct matcher *matcher) {
    return meter_charge(matcher->meter, (size_t)matcher->dom->count * STEPS_PER_NODE);
}

static bool has(const struct matcher *matcher, node_id element, const char *attribute) {
    return css_attribute(matcher, element, attribute).start != NULL;
}

static void keep_only(const struct matcher *matcher, bool *set, const bool *allowed) {
    for (node_id id = 0; id < matcher->dom->count; id++)
        set[id] = set[id] && allowed[id];
}

/* What the element itself declares. In an HTML page, xml:lang counts only within SVG and MathML. */
static struct span own_language(const struct matcher *matcher, node_id element) {
    const struct dom *dom = matcher->dom;
    struct span language = {0};
    if (!tree_folds_case(dom, element))
        language = css_attribute(matcher, element, "xml:lang");
    bool knows_lang = !dom->is_xml || dom->nodes[element].is_html;
    if (!language.start && knows_lang)
        language = css_attribute(matcher, element, "lang");
    return language;
}

static bool is_within_language(struct span own, struct span language) {
    if (!span_starts_with(own, language.start))
        return false;
    return own.length == language.length || own.start[language.length] == '-';
}

void css_keep_language(const struct matcher *matcher, bool *set, struct span language) {
    const struct dom *dom = matcher->dom;
    charge_pass(matcher);
    bool *speaks = css_new_set(matcher);
    if (!speaks)
        return;
    for (node_id id = 1; id < dom->count; id++) {
        struct span own = own_language(matcher, id);
        if (!own.start)
            speaks[id] = speaks[dom->nodes[id].parent];
        else if (meter_charge(matcher->meter, language.length))
            speaks[id] = is_within_language(own, language);
    }
    keep_only(matcher, set, speaks);
    free(speaks);
}

static bool is_field(const struct dom *dom, node_id id) {
    static const char *const names[] = {"button", "fieldset", "input", "select", "textarea"};
    return dom->nodes[id].is_html &&
           strings_index(names, COUNT_OF(names), tree_local_name(dom, id)) >= 0;
}

static bool is_choice(const struct dom *dom, node_id id) {
    return tree_is_html(dom, id, "option") || tree_is_html(dom, id, "optgroup");
}

static bool is_disabled_choice(const struct matcher *matcher, node_id id) {
    node_id parent = matcher->dom->nodes[id].parent;
    return has(matcher, id, "disabled") ||
           (tree_is_html(matcher->dom, parent, "optgroup") && has(matcher, parent, "disabled"));
}

/* A disabled fieldset disables all that it holds, except for its first legend. */
static void mark_children_of_fieldset(const struct dom *dom, bool *barred, node_id fieldset) {
    bool had_legend = false;
    for (node_id id = tree_first_child(dom, fieldset); id; id = tree_next_sibling(dom, id)) {
        if (!had_legend && tree_is_html(dom, id, "legend"))
            had_legend = true;
        else
            barred[id] = true;
    }
}

void css_keep_controls(const struct matcher *matcher, bool *set, bool disabled) {
    const struct dom *dom = matcher->dom;
    charge_pass(matcher);
    bool *barred = css_new_set(matcher); /* by a fieldset or a select */
    if (!barred)
        return;
    for (node_id id = 1; id < dom->count; id++) {
        barred[id] |= barred[dom->nodes[id].parent];
        if (tree_is_html(dom, id, "fieldset") && has(matcher, id, "disabled"))
            mark_children_of_fieldset(dom, barred, id);
        if (tree_is_html(dom, id, "select") && has(matcher, id, "disabled"))
            barred[id] = true;
        if (!set[id] || !meter_charge(matcher->meter, 2 * STEPS_PER_NODE))
            continue;
        if (is_field(dom, id))
            set[id] = (barred[id] || has(matcher, id, "disabled")) == disabled;
        else
            set[id] =
                is_choice(dom, id) && (barred[id] || is_disabled_choice(matcher, id)) == disabled;
    }
    free(barred);
}

/* Whether it shows one option at a time, and so has one selected even if none says so. */
static bool is_drop_down(const struct matcher *matcher, node_id select) {
    const char *size = css_attribute(matcher, select, "size").start;
    return !size || strtol(size, NULL, 10) <= 1;
}

/* In a select of one choice, only the last option that says `selected` stays so. */
static void settle_select(const struct matcher *matcher, bool *checked, node_id select) {
    const struct dom *dom = matcher->dom;
    node_id first_enabled = 0;
    node_id chosen = 0;
    for (node_id id = select + 1; id < dom->nodes[select].end; id++) {
        if (!meter_charge(matcher->meter, STEPS_PER_NODE))
            return;
        if (!tree_is_html(dom, id, "option"))
            continue;
        if (checked[id])
            chosen = id;
        checked[id] = false;
        if (!first_enabled && !is_disabled_choice(matcher, id))
            first_enabled = id;
    }
    if (!chosen && is_drop_down(matcher, select))
        chosen = first_enabled;
    if (chosen)
        checked[chosen] = true;
}

static node_id form_of(const struct matcher *matcher, node_id id) {
    while (id && !tree_is_html(matcher->dom, id, "form") && meter_charge(matcher->meter, 2))
        id = matcher->dom->nodes[id].parent;
    return id;
}

static bool is_same_group(const struct matcher *matcher, node_id a, node_id b) {
    struct span name = css_attribute(matcher, a, "name");
    struct span other = css_attribute(matcher, b, "name");
    if (name.length == 0 || name.length != other.length)
        return false;
    meter_charge(matcher->meter, name.length / BYTES_PER_STEP);
    return memcmp(name.start, other.start, name.length) == 0 &&
           form_of(matcher, a) == form_of(matcher, b);
}

/* A checked radio button unchecks the earlier one of its group. `radios` has one for each group. */
static void check_radio(const struct matcher *matcher, bool *checked, struct node_list *radios,
                        node_id radio) {
    checked[radio] = true;
    for (size_t i = 0; i < radios->count && meter_charge(matcher->meter, 1); i++) {
        if (is_same_group(matcher, radios->items[i], radio)) {
            checked[radios->items[i]] = false;
            radios->items[i] = radio;
            return;
        }
    }
    node_list_add(radios, radio, matcher->meter);
}

static void mark_as_written(const struct matcher *matcher, bool *checked) {
    const struct dom *dom = matcher->dom;
    struct node_list radios = {0};
    for (node_id id = 1; id < dom->count; id++) {
        if (tree_is_html(dom, id, "option"))
            checked[id] = has(matcher, id, "selected");
        if (!tree_is_html(dom, id, "input") || !has(matcher, id, "checked"))
            continue;
        struct span type = css_attribute(matcher, id, "type");
        if (span_is(type, "checkbox"))
            checked[id] = true;
        else if (span_is(type, "radio"))
            check_radio(matcher, checked, &radios, id);
    }
    node_list_free(&radios);
}

void css_keep_checked(const struct matcher *matcher, bool *set) {
    const struct dom *dom = matcher->dom;
    charge_pass(matcher);
    bool *checked = css_new_set(matcher);
    if (!checked)
        return;
    mark_as_written(matcher, checked);
    for (node_id id = 1; id < dom->count; id++)
        if (tree_is_html(dom, id, "select") && !has(matcher, id, "multiple"))
            settle_select(matcher, checked, id);
    keep_only(matcher, set, checked);
    free(checked);
}
