/* A parsed page: one array of nodes in document order, and two blocks of characters. Once it is
 * made, any number of threads may select on it at once.
 *
 * An element is followed by its attributes and then by its descendants. So a subtree is a range of
 * numbers, and the text of any element is one piece of `text`. */
#ifndef SERVER_WEB_SELECT_DOM_H
#define SERVER_WEB_SELECT_DOM_H

#include "util/text/span.h"

#include <stdint.h>

/* The limits on a page, beside MAX_PAGE_BYTES. */
enum {
    MAX_PAGE_DEPTH = 1024,
    MAX_PAGE_NODES = 3000000,     /* elements, attributes, texts and comments */
    MAX_ELEMENT_ATTRIBUTES = 1024 /* of one element */
};
#define MAX_PAGE_STRING_BYTES (64 * MIB) /* of names and values, which bad nesting can repeat */

#define HTML_NAMESPACE "http://www.w3.org/1999/xhtml"
#define SVG_NAMESPACE "http://www.w3.org/2000/svg"
#define MATHML_NAMESPACE "http://www.w3.org/1998/Math/MathML"
#define XLINK_NAMESPACE "http://www.w3.org/1999/xlink"
#define XML_NAMESPACE "http://www.w3.org/XML/1998/namespace"
#define XMLNS_NAMESPACE "http://www.w3.org/2000/xmlns/"

/* A place in the array. The document is 0, which also means "none" for any other kind of node. */
typedef uint32_t node_id;

enum node_kind {
    NODE_DOCUMENT,
    NODE_ELEMENT,
    NODE_ATTRIBUTE,
    NODE_TEXT,
    NODE_COMMENT,
    NODE_INSTRUCTION
};

/* Offsets into `strings`, where 0 is "". */
struct node_name {
    uint32_t qualified; /* with its prefix */
    uint32_t local;
    uint32_t uri; /* of its namespace */
};

struct dom_node {
    uint8_t kind;
    uint8_t is_html; /* an element in HTML's namespace */
    uint16_t attribute_count;
    node_id parent;
    node_id previous; /* sibling */
    node_id end;      /* just past its last descendant */
    struct node_name name;
    uint32_t value, length; /* in `text` for the document, elements and texts; else in `strings` */
};

/* What must be known to make room for a dom. */
struct dom_shape {
    uint32_t node_count, text_size, strings_size;
    uint32_t has_quirks;
};

struct dom {
    struct dom_node *nodes;
    node_id count;
    char *text;       /* of all text nodes, joined */
    char *strings;    /* names and other values, each with a NUL after it */
    size_t size;      /* of all the memory that it holds */
    const char *base; /* the href of the first <base href> as written, or NULL */
    bool is_xml;
    bool is_xhtml;   /* XML whose root is XHTML's <html> */
    bool has_quirks; /* HTML with an old doctype, or none */
};

/* The caller fills in `nodes`, `text` and `strings`, and then calls dom_finish. NULL without
 * memory. */
struct dom *dom_new(struct dom_shape shape, bool is_xml);
/* False unless every link and offset in the dom is sound. Only then may it be used. */
bool dom_finish(struct dom *dom);
/* NULL is allowed. */
void dom_free(struct dom *dom);

/* By the rules of HTML and CSS. */
static inline bool dom_is_space(char c) { return ascii_is_space(c) || c == '\f'; }

/* Whether a declared language, such as en-GB, is the wanted one or a variant of it. */
static inline bool dom_is_language(struct span own, struct span wanted) {
    return span_equals(span_first(own, wanted.length), wanted) &&
           (own.length == wanted.length || own.start[wanted.length] == '-');
}

static inline bool dom_is_element(const struct dom *dom, node_id id) {
    return dom->nodes[id].kind == NODE_ELEMENT;
}

static inline const char *dom_name(const struct dom *dom, node_id id) {
    return dom->strings + dom->nodes[id].name.qualified;
}

static inline const char *dom_local_name(const struct dom *dom, node_id id) {
    return dom->strings + dom->nodes[id].name.local;
}

static inline const char *dom_namespace(const struct dom *dom, node_id id) {
    return dom->strings + dom->nodes[id].name.uri;
}

/* Whether it is the HTML element of this lower-case name. */
static inline bool dom_is_html(const struct dom *dom, node_id id, const char *name) {
    return dom->nodes[id].is_html && strcmp(dom_local_name(dom, id), name) == 0;
}

/* Whether the names of this element and of its attributes are stored in lower case. */
static inline bool dom_folds_case(const struct dom *dom, node_id id) {
    return dom->nodes[id].is_html && !dom->is_xml;
}

/* Just past its last attribute. */
static inline node_id dom_content_start(const struct dom *dom, node_id id) {
    return id + 1 + dom->nodes[id].attribute_count;
}

static inline node_id dom_first_child(const struct dom *dom, node_id id) {
    node_id first = dom_content_start(dom, id);
    return first < dom->nodes[id].end ? first : 0;
}

/* Not for attributes. */
static inline node_id dom_next_sibling(const struct dom *dom, node_id id) {
    const struct dom_node *node = &dom->nodes[id];
    return node->end < dom->nodes[node->parent].end ? node->end : 0;
}

/* Whether its value is in `text`, and not in `strings`. */
static inline bool dom_has_text(const struct dom_node *node) {
    return node->kind == NODE_ELEMENT || node->kind == NODE_TEXT || node->kind == NODE_DOCUMENT;
}

/* What XPath calls its string-value. */
static inline struct span dom_value(const struct dom *dom, node_id id) {
    const struct dom_node *node = &dom->nodes[id];
    const char *block = dom_has_text(node) ? dom->text : dom->strings;
    return (struct span){block + node->value, node->length};
}

/* The value, which has a NUL after it, of the attribute with exactly this name and prefix. Its
 * start is NULL if there is none. */
static inline struct span dom_attribute(const struct dom *dom, node_id element, const char *name) {
    for (node_id id = element + 1; id < dom_content_start(dom, element); id++)
        if (strcmp(dom_name(dom, id), name) == 0)
            return dom_value(dom, id);
    return (struct span){0};
}

#endif
