/* The states that HTML derives from the elements around one: its language, and whether it is
 * checked or disabled. */
#include "server/web/select/css.h"

#include <stdlib.h>

enum { STEPS_PER_NODE = 4 }; /* each pass here compares several names */

static bool charge_pass(struct search *search) {
    return search_charge(search, (size_t)search->dom->count * STEPS_PER_NODE);
}

static bool has(struct search *search, node_id element, const char *attribute) {
    return search_attribute(search, element, attribute).start != NULL;
}

static void keep_only(struct search *search, bool *set, const bool *allowed) {
    for (node_id id = 0; id < search->dom->count; id++)
        set[id] = set[id] && allowed[id];
}

/* What the element itself declares. In an HTML page, xml:lang counts only within SVG and MathML. */
static struct span own_language(struct search *search, node_id element) {
    const struct dom *dom = search->dom;
    struct span language = {0};
    if (!dom_folds_case(dom, element))
        language = search_attribute(search, element, "xml:lang");
    bool knows_lang =
        dom->nodes[element].is_html || strcmp(dom_namespace(dom, element), SVG_NAMESPACE) == 0;
    if (!language.start && knows_lang)
        language = search_attribute(search, element, "lang");
    return language;
}

/* By the last <meta http-equiv=content-language>. A list of languages there names none. */
static struct span page_language(struct search *search) {
    for (node_id id = search->dom->count - 1; id > 0; id--) {
        if (!dom_is_html(search->dom, id, "meta") ||
            !span_is(search_attribute(search, id, "http-equiv"), "content-language"))
            continue;
        struct span content = search_attribute(search, id, "content");
        search_charge(search, content.length / BYTES_PER_STEP);
        if (content.start)
            return strchr(content.start, ',') ? span_of("") : content;
    }
    return span_of("");
}

void css_keep_language(struct search *search, bool *set, struct span language) {
    const struct dom *dom = search->dom;
    charge_pass(search);
    bool *has_language = search_alloc(search, search->dom->count);
    if (!has_language)
        return;
    has_language[0] = dom_is_language(page_language(search), language);
    for (node_id id = 1; id < dom->count; id++) {
        struct span own = own_language(search, id);
        if (!own.start)
            has_language[id] = has_language[dom->nodes[id].parent];
        else if (search_charge(search, language.length))
            has_language[id] = dom_is_language(own, language);
    }
    keep_only(search, set, has_language);
    free(has_language);
}

static bool is_field(const struct dom *dom, node_id id) {
    static const char *const names[] = {"button", "fieldset", "input", "select", "textarea"};
    return dom->nodes[id].is_html &&
           text_list_index(names, COUNT_OF(names), dom_local_name(dom, id)) >= 0;
}

static bool is_choice(const struct dom *dom, node_id id) {
    return dom_is_html(dom, id, "option") || dom_is_html(dom, id, "optgroup");
}

static bool is_disabled_choice(struct search *search, node_id id) {
    node_id parent = search->dom->nodes[id].parent;
    return has(search, id, "disabled") ||
           (dom_is_html(search->dom, parent, "optgroup") && has(search, parent, "disabled"));
}

/* A disabled fieldset disables all that it holds, except for its first legend. */
static void mark_children_of_fieldset(const struct dom *dom, bool *inherits_disabled,
                                      node_id fieldset) {
    bool had_legend = false;
    for (node_id id = dom_first_child(dom, fieldset); id; id = dom_next_sibling(dom, id)) {
        if (!had_legend && dom_is_html(dom, id, "legend"))
            had_legend = true;
        else
            inherits_disabled[id] = true;
    }
}

void css_keep_controls(struct search *search, bool *set, bool disabled) {
    const struct dom *dom = search->dom;
    charge_pass(search);
    bool *inherits_disabled =
        search_alloc(search, search->dom->count); /* by a fieldset or a select */
    if (!inherits_disabled)
        return;
    for (node_id id = 1; id < dom->count; id++) {
        inherits_disabled[id] |= inherits_disabled[dom->nodes[id].parent];
        if (dom_is_html(dom, id, "fieldset") && has(search, id, "disabled"))
            mark_children_of_fieldset(dom, inherits_disabled, id);
        if (dom_is_html(dom, id, "select") && has(search, id, "disabled"))
            inherits_disabled[id] = true;
        if (!set[id] || !search_charge(search, 2 * STEPS_PER_NODE))
            continue;
        if (is_field(dom, id))
            set[id] = (inherits_disabled[id] || has(search, id, "disabled")) == disabled;
        else
            set[id] = is_choice(dom, id) &&
                      (inherits_disabled[id] || is_disabled_choice(search, id)) == disabled;
    }
    free(inherits_disabled);
}

/* Whether it shows one option at a time, and so has one selected even if none says so. */
static bool is_drop_down(struct search *search, node_id select) {
    const char *size = search_attribute(search, select, "size").start;
    return !size || strtol(size, NULL, 10) <= 1;
}

/* In a select of one choice, only the last option that says `selected` stays so. */
static void keep_one_option(struct search *search, bool *checked, node_id select) {
    const struct dom *dom = search->dom;
    node_id first_enabled = 0;
    node_id chosen = 0;
    for (node_id id = select + 1; id < dom->nodes[select].end; id++) {
        if (!search_charge(search, STEPS_PER_NODE))
            return;
        if (!dom_is_html(dom, id, "option"))
            continue;
        if (checked[id])
            chosen = id;
        checked[id] = false;
        if (!first_enabled && !is_disabled_choice(search, id))
            first_enabled = id;
    }
    if (!chosen && is_drop_down(search, select))
        chosen = first_enabled;
    if (chosen)
        checked[chosen] = true;
}

static node_id form_of(struct search *search, node_id id) {
    while (id && !dom_is_html(search->dom, id, "form") && search_charge(search, 2))
        id = search->dom->nodes[id].parent;
    return id;
}

static bool is_same_group(struct search *search, node_id a, node_id b) {
    struct span name = search_attribute(search, a, "name");
    struct span other = search_attribute(search, b, "name");
    if (name.length == 0 || name.length != other.length)
        return false;
    search_charge(search, name.length / BYTES_PER_STEP);
    return memcmp(name.start, other.start, name.length) == 0 &&
           form_of(search, a) == form_of(search, b);
}

/* A checked radio button unchecks the earlier one of its group. `radios` has one for each group. */
static void check_radio(struct search *search, bool *checked, struct node_list *radios,
                        node_id radio) {
    checked[radio] = true;
    for (size_t i = 0; i < radios->count && search_charge(search, 1); i++) {
        if (is_same_group(search, radios->items[i], radio)) {
            checked[radios->items[i]] = false;
            radios->items[i] = radio;
            return;
        }
    }
    search_add_node(search, radios, radio);
}

static void mark_as_written(struct search *search, bool *checked) {
    const struct dom *dom = search->dom;
    struct node_list radios = {0};
    for (node_id id = 1; id < dom->count; id++) {
        if (dom_is_html(dom, id, "option"))
            checked[id] = has(search, id, "selected");
        if (!dom_is_html(dom, id, "input") || !has(search, id, "checked"))
            continue;
        struct span type = search_attribute(search, id, "type");
        if (span_is(type, "checkbox"))
            checked[id] = true;
        else if (span_is(type, "radio"))
            check_radio(search, checked, &radios, id);
    }
    free(radios.items);
}

void css_keep_checked(struct search *search, bool *set) {
    const struct dom *dom = search->dom;
    charge_pass(search);
    bool *checked = search_alloc(search, search->dom->count);
    if (!checked)
        return;
    mark_as_written(search, checked);
    for (node_id id = 1; id < dom->count; id++)
        if (dom_is_html(dom, id, "select") && !has(search, id, "multiple"))
            keep_one_option(search, checked, id);
    keep_only(search, set, checked);
    free(checked);
}
