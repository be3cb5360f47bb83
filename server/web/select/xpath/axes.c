#include "server/web/select/xpath/axes.h"

#include "server/web/select/cursor.h"

#include <stdlib.h>

/* The document can be on an axis, so 0 cannot mark its end. */
#define AXIS_END UINT32_MAX

static bool is_declaration(const struct dom *dom, node_id id) {
    return dom->nodes[id].kind == NODE_ATTRIBUTE && dom->nodes[id].name.uri != 0 &&
           strcmp(tree_namespace(dom, id), XMLNS_NAMESPACE) == 0;
}

/* By the page's first declaration of it. The start is NULL if there is none. */
static struct span namespace_of(const struct walker *walker, struct span prefix) {
    const struct dom *dom = walker->dom;
    if (span_is_exactly(prefix, "xml"))
        return span_of(XML_NAMESPACE);
    for (node_id id = 1; id < dom->count && meter_charge(walker->meter, 1); id++) {
        if (!is_declaration(dom, id))
            continue;
        const char *declared = tree_local_name(dom, id);
        meter_charge(walker->meter, 2 + prefix.length / BYTES_PER_STEP);
        if (strncmp(declared, prefix.start, prefix.length) == 0 && !declared[prefix.length])
            return tree_value(dom, id);
    }
    return (struct span){0};
}

bool axes_start(struct walker *out, const struct xpath *xpath, const struct dom *dom,
                struct meter *meter) {
    *out = (struct walker){.dom = dom, .meter = meter};
    if (xpath->prefix_count == 0)
        return true;
    out->namespaces = meter_alloc(meter, xpath->prefix_count * sizeof *out->namespaces);
    if (!out->namespaces)
        return false;
    const struct xpath_prefix *unknown = NULL; /* the list runs backwards: this ends as the first */
    for (const struct xpath_prefix *each = xpath->prefixes; each; each = each->next) {
        out->namespaces[each->number] = namespace_of(out, each->name);
        if (!out->namespaces[each->number].start)
            unknown = each;
    }
    if (unknown && !meter->failed) {
        cursor_fail(&(struct cursor){.text = xpath->text, .diag = meter->diag}, unknown->name.start,
                    "the page does not declare the prefix %.*s; use *[local-name()='...']",
                    SPAN_ARGS(unknown->name));
        meter->failed = true;
    }
    return !meter->failed;
}

void axes_finish(struct walker *walker) {
    free(walker->namespaces);
    free(walker->visits);
}

static node_id or_end(node_id id) { return id ? id : AXIS_END; }

static node_id if_before(node_id id, node_id limit) { return id < limit ? id : AXIS_END; }

/* The node after `at` on the axis that starts at `from`. */
static node_id next_on(const struct dom *dom, enum axis axis, node_id from, node_id at) {
    switch (axis) {
    case AXIS_ANCESTOR:
    case AXIS_ANCESTOR_OR_SELF:
        return at ? dom->nodes[at].parent : AXIS_END;
    case AXIS_ATTRIBUTE:
        return if_before(at + 1, tree_content_start(dom, from));
    case AXIS_CHILD:
    case AXIS_FOLLOWING_SIBLING:
        return or_end(tree_next_sibling(dom, at));
    case AXIS_DESCENDANT:
    case AXIS_DESCENDANT_OR_SELF:
        return if_before(tree_content_start(dom, at), dom->nodes[from].end);
    case AXIS_FOLLOWING:
        return if_before(tree_content_start(dom, at), dom->count);
    case AXIS_PRECEDING:
        return at > 1 ? at - 1 : AXIS_END;
    case AXIS_PRECEDING_SIBLING:
        return or_end(dom->nodes[at].previous);
    default:
        return AXIS_END;
    }
}

static node_id first_on(const struct dom *dom, enum axis axis, node_id from) {
    const struct node *node = &dom->nodes[from];
    bool is_attribute = node->kind == NODE_ATTRIBUTE;
    switch (axis) {
    case AXIS_SELF:
    case AXIS_ANCESTOR_OR_SELF:
    case AXIS_DESCENDANT_OR_SELF:
        return from;
    case AXIS_CHILD:
        return or_end(tree_first_child(dom, from));
    case AXIS_PARENT:
        return next_on(dom, AXIS_ANCESTOR, from, from);
    case AXIS_FOLLOWING:
        return if_before(is_attribute ? tree_content_start(dom, node->parent) : node->end,
                         dom->count);
    case AXIS_FOLLOWING_SIBLING:
        return is_attribute ? AXIS_END : next_on(dom, axis, from, from);
    default: /* which leaves the namespace axis empty, as in a browser */
        return next_on(dom, axis, from, from);
    }
}

/* The nodes that next_on passes through, but that are not on the axis. */
static bool is_passed_over(const struct dom *dom, enum axis axis, node_id from, node_id id) {
    if (axis == AXIS_PRECEDING)
        return dom->nodes[id].kind == NODE_ATTRIBUTE || dom->nodes[id].end > from;
    return axis == AXIS_ATTRIBUTE && is_declaration(dom, id);
}

static bool is_in_namespace(const struct walker *walker, const struct node_test *test, node_id id) {
    const struct dom *dom = walker->dom;
    if (test->prefix) {
        struct span uri = walker->namespaces[test->prefix->number];
        meter_charge(walker->meter, 2 + uri.length / BYTES_PER_STEP);
        return strcmp(tree_namespace(dom, id), uri.start) == 0;
    }
    /* In an HTML page a bare name means an element of HTML, and never one of SVG. */
    if (!dom->is_xml && test->kind == NODE_ELEMENT)
        return dom->nodes[id].is_html;
    return dom->nodes[id].name.uri == 0;
}

static bool passes(const struct walker *walker, const struct node_test *test, node_id id) {
    const struct dom *dom = walker->dom;
    const struct node *node = &dom->nodes[id];
    if (test->any_kind)
        return true;
    if (node->kind != test->kind)
        return false;
    if (!test->name)
        return !test->prefix || is_in_namespace(walker, test, id);
    bool folds = tree_folds_case(dom, node->kind == NODE_ATTRIBUTE ? node->parent : id);
    meter_charge(walker->meter, 1 + test->name_length / BYTES_PER_STEP);
    return strcmp(tree_local_name(dom, id), folds ? test->lower_name : test->name) == 0 &&
           is_in_namespace(walker, test, id);
}

/* With `visits`, it stops where an earlier walk of this round has been: the rest would repeat. */
static void walk(struct node_list *out, const struct walker *walker, const struct step *step,
                 node_id from, size_t enough, uint32_t *visits) {
    const struct dom *dom = walker->dom;
    node_id id = first_on(dom, step->axis, from);
    meter_charge(walker->meter, 2);
    for (; id != AXIS_END && out->count < enough; id = next_on(dom, step->axis, from, id)) {
        if (!meter_charge(walker->meter, 2) || (visits && visits[id] == walker->round))
            return;
        if (visits)
            visits[id] = walker->round;
        if (!is_passed_over(dom, step->axis, from, id) && passes(walker, &step->test, id))
            node_list_add(out, id, walker->meter);
    }
}

void axes_walk(struct node_list *out, struct walker *walker, const struct step *step, node_id from,
               size_t enough) {
    out->count = 0;
    walk(out, walker, step, from, enough, NULL);
}

static uint32_t *start_round(struct walker *walker) {
    if (!walker->visits)
        walker->visits = meter_alloc(walker->meter, walker->dom->count * sizeof *walker->visits);
    walker->round++;
    return walker->visits;
}

void axes_walk_all(struct node_list *out, struct walker *walker, const struct step *step,
                   const struct node_list *from, size_t enough) {
    if (from->count == 0)
        return;
    /* What precedes any of the nodes precedes the last one. */
    size_t first = step->axis == AXIS_PRECEDING ? from->count - 1 : 0;
    bool may_overlap = from->count - first > 1 && step->axis != AXIS_CHILD &&
                       step->axis != AXIS_ATTRIBUTE && step->axis != AXIS_SELF;
    uint32_t *visits = may_overlap ? start_round(walker) : NULL;
    for (size_t i = first; i < from->count && out->count < enough && !walker->meter->failed; i++)
        walk(out, walker, step, from->items[i], enough, visits);
    node_list_sort(out, walker->meter);
}
