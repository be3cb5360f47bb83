/* Copies Gumbo's tree, and makes of it what a browser's DOM would be. */
#include "server/web/select/html/guard.h"
#include "server/web/select/html/separators.h"
#include "server/web/select/html/tags.h"
#include "server/web/select/readers.h"

struct copier {
    struct builder *builder;
    bool has_separators;
    struct buffer scratch;
    uint32_t element_uris[GUMBO_NAMESPACE_MATHML + 1];
    uint32_t attribute_uris[GUMBO_ATTR_NAMESPACE_XMLNS + 1];
};

static struct span as_written(struct copier *copier, const char *text) {
    if (!copier->has_separators)
        return span_of(text);
    return separators_remove(&copier->scratch, span_of(text));
}

static struct span in_lower_case(struct copier *copier, struct span name) {
    copier->scratch.size = 0;
    span_add_lower(&copier->scratch, name);
    return span_of(buffer_text(&copier->scratch));
}

static struct span element_name(struct copier *copier, const GumboElement *element) {
    if (element->tag_namespace == GUMBO_NAMESPACE_HTML && !tag_is_unknown(element))
        return span_of(gumbo_normalized_tagname(element->tag));
    struct span written = tag_name_of(element);
    if (element->tag_namespace == GUMBO_NAMESPACE_SVG) {
        if (span_is(written, "feDropShadow")) /* newer than Gumbo's list */
            return span_of("feDropShadow");
        GumboStringPiece piece = {written.start, written.length};
        const char *mixed_case = gumbo_normalize_svg_tagname(&piece);
        if (mixed_case)
            return span_of(mixed_case);
    }
    return in_lower_case(copier, written);
}

/* After a repeated attribute without a value, as in "a a b", Gumbo calls the next one "ab". */
static struct span attribute_name(struct copier *copier, const GumboAttribute *attribute) {
    struct span written = {attribute->original_name.data, attribute->original_name.length};
    size_t start = written.length;
    while (start > 0 && !tag_ends_name(written.start[start - 1]))
        start--;
    if (start == 0 || start == written.length)
        return span_of(attribute->name);
    return in_lower_case(copier, span_from(written, start));
}

static void copy_attribute(struct copier *copier, const GumboAttribute *attribute) {
    static const char *const prefixes[] = {[GUMBO_ATTR_NAMESPACE_XLINK] = "xlink",
                                           [GUMBO_ATTR_NAMESPACE_XML] = "xml",
                                           [GUMBO_ATTR_NAMESPACE_XMLNS] = "xmlns"};
    const char *prefix = prefixes[attribute->attr_namespace];
    struct node_name name = {.uri = copier->attribute_uris[attribute->attr_namespace]};
    name.local = builder_string(copier->builder, attribute_name(copier, attribute));
    name.qualified = name.local;
    if (prefix && strcmp(attribute->name, "xmlns") != 0) {
        copier->scratch.size = 0;
        buffer_format(&copier->scratch, "%s:%s", prefix, attribute->name);
        name.qualified = builder_string(copier->builder, span_of(buffer_text(&copier->scratch)));
    }
    builder_attribute(copier->builder, name, as_written(copier, attribute->value));
}

static void open_element(struct copier *copier, const GumboElement *element) {
    struct node_name name = {.uri = copier->element_uris[element->tag_namespace]};
    name.local = builder_string(copier->builder, element_name(copier, element));
    name.qualified = name.local;
    builder_open(copier->builder, name, element->tag_namespace == GUMBO_NAMESPACE_HTML);
    for (unsigned i = 0; i < element->attributes.length; i++)
        copy_attribute(copier, element->attributes.data[i]);
}

/* The builder's limit on depth bounds the recursion. */
static void copy_nodes(struct copier *copier, const GumboVector *nodes) {
    struct builder *builder = copier->builder;
    for (unsigned i = 0; i < nodes->length && !builder->failed; i++) {
        const GumboNode *node = nodes->data[i];
        switch (node->type) {
        case GUMBO_NODE_ELEMENT:
        case GUMBO_NODE_TEMPLATE:
            open_element(copier, &node->v.element);
            /* What a <template> holds is not a part of the document. */
            if (node->type == GUMBO_NODE_ELEMENT ||
                node->v.element.tag_namespace != GUMBO_NAMESPACE_HTML)
                copy_nodes(copier, &node->v.element.children);
            builder_close(builder);
            break;
        case GUMBO_NODE_COMMENT:
            if (!copier->has_separators || strcmp(node->v.text.text, SEPARATOR_TEXT) != 0)
                builder_comment(builder, as_written(copier, node->v.text.text));
            break;
        default:
            builder_text(builder, as_written(copier, node->v.text.text));
        }
    }
}

static void store_namespaces(struct copier *copier) {
    struct builder *builder = copier->builder;
    uint32_t *uris = copier->element_uris;
    uris[GUMBO_NAMESPACE_HTML] = builder_string(builder, span_of(HTML_NAMESPACE));
    uris[GUMBO_NAMESPACE_SVG] = builder_string(builder, span_of(SVG_NAMESPACE));
    uris[GUMBO_NAMESPACE_MATHML] = builder_string(builder, span_of(MATHML_NAMESPACE));
    uris = copier->attribute_uris;
    uris[GUMBO_ATTR_NAMESPACE_XLINK] = builder_string(builder, span_of(XLINK_NAMESPACE));
    uris[GUMBO_ATTR_NAMESPACE_XML] = builder_string(builder, span_of(XML_NAMESPACE));
    uris[GUMBO_ATTR_NAMESPACE_XMLNS] = builder_string(builder, span_of(XMLNS_NAMESPACE));
}

void html_read_page(struct builder *builder, struct span text) {
    struct buffer separated = {0};
    struct arena arena = {0};
    text = separators_add(&separated, text);
    struct copier copier = {.builder = builder, .has_separators = separated.size > 0};
    const GumboNode *root = guard_parse(&arena, text, builder);
    if (root) {
        builder->has_quirks = root->v.document.doc_type_quirks_mode == GUMBO_DOCTYPE_QUIRKS;
        store_namespaces(&copier);
        copy_nodes(&copier, &root->v.document.children);
    }
    if (separated.failed || copier.scratch.failed)
        builder_fail_memory(builder);
    arena_free(&arena);
    buffer_free(&separated);
    buffer_free(&copier.scratch);
}
