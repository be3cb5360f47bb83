/* Copies Gumbo's tree, and makes of it what a browser's DOM would be. */
#include "server/web/select/gumbo_guard.h"
#include "server/web/select/readers.h"

/* Gumbo fails an assertion if text follows a CDATA section in <table><svg><title>. A comment after
 * the section avoids that. Only the parser can tell which "]]>" ends one, so every "]]>" gets this
 * comment, and the copy removes it from wherever it has landed. */
#define CDATA_END "]]>"
#define SEPARATOR_TEXT "wdsmock:separator"
#define SEPARATOR "<!" SEPARATOR_TEXT ">"

struct copier {
    struct builder *builder;
    bool has_separators;
    struct buffer scratch;
    uint32_t element_uris[GUMBO_NAMESPACE_MATHML + 1];
    uint32_t attribute_uris[GUMBO_ATTR_NAMESPACE_XMLNS + 1];
};

static const char *find(struct span text, const char *part) {
    return memmem(text.start, text.length, part, strlen(part));
}

/* The result is valid until `out` changes. */
static struct span replace_all(struct buffer *out, struct span text, const char *old,
                               const char *new) {
    out->size = 0;
    for (const char *found = find(text, old); found; found = find(text, old)) {
        size_t before = (size_t)(found - text.start);
        buffer_append(out, text.start, before);
        buffer_add(out, new);
        text = span_from(text, before + strlen(old));
    }
    buffer_append(out, text.start, text.length);
    const char *start = buffer_text(out);
    return (struct span){start, out->failed ? 0 : out->size};
}

static struct span as_written(struct copier *copier, const char *text) {
    if (!copier->has_separators)
        return span_of(text);
    return replace_all(&copier->scratch, span_of(text), SEPARATOR, "");
}

/* The name in a start tag. Gumbo counts any ignored "</>" before the tag as a part of it. */
static struct span name_in_tag(GumboStringPiece original) {
    struct span tag = {original.data, original.length};
    while (span_starts_with(tag, "</>"))
        tag = span_from(tag, 3);
    if (tag.length == 0)
        return span_of("");
    tag = span_from(tag, 1);
    size_t length = 0;
    while (length < tag.length && !strchr(" \t\n\f\r/>", tag.start[length]))
        length++;
    return (struct span){tag.start, length};
}

static struct span element_name(struct copier *copier, const GumboElement *element) {
    if (element->tag_namespace == GUMBO_NAMESPACE_HTML && element->tag != GUMBO_TAG_UNKNOWN)
        return span_of(gumbo_normalized_tagname(element->tag));
    struct span written = name_in_tag(element->original_tag);
    if (element->tag_namespace == GUMBO_NAMESPACE_SVG) {
        if (span_is(written, "feDropShadow")) /* newer than Gumbo's list */
            return span_of("feDropShadow");
        GumboStringPiece piece = {written.start, written.length};
        const char *mixed_case = gumbo_normalize_svg_tagname(&piece);
        if (mixed_case)
            return span_of(mixed_case);
    }
    copier->scratch.size = 0;
    for (size_t i = 0; i < written.length; i++)
        buffer_put(&copier->scratch, ascii_lower(written.start[i]));
    return span_of(buffer_text(&copier->scratch));
}

static void copy_attribute(struct copier *copier, const GumboAttribute *attribute) {
    static const char *const prefixes[] = {[GUMBO_ATTR_NAMESPACE_XLINK] = "xlink",
                                           [GUMBO_ATTR_NAMESPACE_XML] = "xml",
                                           [GUMBO_ATTR_NAMESPACE_XMLNS] = "xmlns"};
    const char *prefix = prefixes[attribute->attr_namespace];
    struct node_name name = {.uri = copier->attribute_uris[attribute->attr_namespace]};
    name.local = builder_string(copier->builder, span_of(attribute->name));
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
    struct copier copier = {.builder = builder, .has_separators = find(text, "<![CDATA[") != NULL};
    struct buffer separated = {0};
    struct arena arena = {0};
    if (copier.has_separators)
        text = replace_all(&separated, text, CDATA_END, CDATA_END SEPARATOR);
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
