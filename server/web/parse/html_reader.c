/* Has Gumbo parse a page, and makes of its tree what a browser's DOM would be. */
#include "server/web/parse/html_source.h"
#include "server/web/select/select_limits.h"

#include <stdio.h>

struct reader {
    struct builder *builder;
    struct span source; /* as Gumbo has read it */
    struct html_aliases aliases;
    bool has_new_alias;
    uint32_t element_uris[GUMBO_NAMESPACE_MATHML + 1];
    uint32_t attribute_uris[GUMBO_ATTR_NAMESPACE_XMLNS + 1];
};

static void *allocate(void *builder, size_t size) { return builder_alloc(builder, size); }

static void keep_allocated(void *builder, void *block) { (void)builder, (void)block; }

static const GumboDocument *parse(struct builder *builder, struct span text) {
    GumboOptions options = kGumboDefaultOptions;
    options.allocator = allocate;
    options.deallocator = keep_allocated;
    options.userdata = builder;
    options.max_errors = 0; /* each error would hold a copy of the stack of open elements */
    return &gumbo_parse_with_options(&options, text.start, text.length)->document->v.document;
}

static struct span tag_name(GumboStringPiece tag) {
    return html_source_tag_name((struct span){tag.data, tag.length});
}

/* Gives an alias to each unknown tag that has closed an element of another name. Returns the depth
 * of the tree, which it follows only to just past the limit. */
static size_t add_aliases(struct reader *reader, const GumboVector *nodes, size_t depth) {
    size_t deepest = depth;
    for (unsigned i = 0; i < nodes->length && depth <= MAX_PAGE_DEPTH; i++) {
        const GumboNode *node = nodes->data[i];
        const GumboElement *element = &node->v.element;
        if (node->type != GUMBO_NODE_ELEMENT && node->type != GUMBO_NODE_TEMPLATE)
            continue;
        size_t below = add_aliases(reader, &element->children, depth + 1);
        if (below > deepest)
            deepest = below;
        if (element->tag != GUMBO_TAG_UNKNOWN || element->tag_namespace != GUMBO_NAMESPACE_HTML ||
            node->parse_flags & GUMBO_INSERTION_IMPLICIT_END_TAG)
            continue;
        struct span name = tag_name(element->original_tag);
        struct span closed_by = tag_name(element->original_end_tag);
        if (closed_by.length && !span_equals(name, closed_by))
            reader->has_new_alias |= html_source_add_alias(&reader->aliases, closed_by);
    }
    return deepest;
}

/* NULL if the text must be rewritten and parsed again, as some element has got an alias. */
static const GumboDocument *try_to_parse(struct reader *reader, struct span text) {
    const GumboDocument *document = parse(reader->builder, text);
    reader->has_new_alias = false;
    size_t depth = add_aliases(reader, &document->children, 0);
    if (reader->has_new_alias)
        return NULL;
    builder_check_depth(reader->builder, depth);
    return document;
}

static const GumboDocument *parse_page(struct reader *reader, struct span page) {
    size_t scratch_size = reader->builder->scratch.size;
    const GumboDocument *document = NULL;
    while (!document) {
        reader->builder->scratch.size = scratch_size;
        struct html_source source = html_source_rewrite(reader->builder, page, &reader->aliases);
        reader->source = source.text;
        /* Gumbo's time grows with the square of the depth. This refuses a deep page quickly. */
        struct span deep_part = span_first(source.text, source.unclosed_length);
        if (deep_part.length == 0 || try_to_parse(reader, deep_part))
            document = try_to_parse(reader, source.text);
    }
    return document;
}

static struct span in_lower_case(struct builder *builder, struct span name) {
    char *lower = builder_alloc(builder, name.length);
    for (size_t i = 0; i < name.length; i++)
        lower[i] = ascii_lower(name.start[i]);
    return (struct span){lower, name.length};
}

static struct span element_name(const struct reader *reader, const GumboElement *element) {
    struct span written = span_of(reader->aliases.name_of[element->tag]);
    if (written.length == 0) {
        if (element->tag_namespace == GUMBO_NAMESPACE_HTML && element->tag != GUMBO_TAG_UNKNOWN)
            return span_of(gumbo_normalized_tagname(element->tag));
        written = tag_name(element->original_tag);
    }
    if (element->tag_namespace == GUMBO_NAMESPACE_SVG) {
        if (span_is(written, "feDropShadow")) /* newer than Gumbo's list */
            return span_of("feDropShadow");
        GumboStringPiece piece = {written.start, written.length};
        const char *mixed_case = gumbo_normalize_svg_tagname(&piece);
        if (mixed_case)
            return span_of(mixed_case);
    }
    return in_lower_case(reader->builder, written);
}

/* After a repeated attribute without a value, as in "a a b", Gumbo calls the next one "ab". */
static struct span attribute_name(struct builder *builder, const GumboAttribute *attribute) {
    struct span written = {attribute->original_name.data, attribute->original_name.length};
    size_t start = written.length;
    while (start > 0 && !html_source_ends_name(written.start[start - 1]))
        start--;
    if (start == 0 || start == written.length)
        return span_of(attribute->name);
    return in_lower_case(builder, span_from(written, start));
}

static void copy_attribute(const struct reader *reader, const GumboAttribute *attribute) {
    static const char *const prefixes[] = {[GUMBO_ATTR_NAMESPACE_XLINK] = "xlink",
                                           [GUMBO_ATTR_NAMESPACE_XML] = "xml",
                                           [GUMBO_ATTR_NAMESPACE_XMLNS] = "xmlns"};
    struct builder *builder = reader->builder;
    const char *prefix = prefixes[attribute->attr_namespace];
    struct node_name name = {.uri = reader->attribute_uris[attribute->attr_namespace]};
    name.local = builder_string(builder, attribute_name(builder, attribute));
    name.qualified = name.local;
    if (prefix && strcmp(attribute->name, "xmlns") != 0) {
        char qualified[32]; /* Gumbo gives a namespace only to a few short names */
        snprintf(qualified, sizeof qualified, "%s:%s", prefix, attribute->name);
        name.qualified = builder_string(builder, span_of(qualified));
    }
    builder_attribute(builder, name, span_of(attribute->value));
}

static void open_element(const struct reader *reader, const GumboElement *element) {
    struct node_name name = {.uri = reader->element_uris[element->tag_namespace]};
    name.local = builder_string(reader->builder, element_name(reader, element));
    name.qualified = name.local;
    builder_open(reader->builder, name, element->tag_namespace == GUMBO_NAMESPACE_HTML);
    for (unsigned i = 0; i < element->attributes.length; i++)
        copy_attribute(reader, element->attributes.data[i]);
}

static bool is_our_comment(const struct reader *reader, const GumboText *comment) {
    size_t end = comment->start_pos.offset + comment->original_text.length;
    return end >= strlen("<!>") && end <= reader->source.length &&
           span_starts_with(span_from(reader->source, end - strlen("<!>")), HTML_FORM_END);
}

static void copy_nodes(const struct reader *reader, const GumboVector *nodes) {
    struct builder *builder = reader->builder;
    for (unsigned i = 0; i < nodes->length; i++) {
        const GumboNode *node = nodes->data[i];
        switch (node->type) {
        case GUMBO_NODE_ELEMENT:
        case GUMBO_NODE_TEMPLATE:
            open_element(reader, &node->v.element);
            /* What a <template> holds is not a part of the document. */
            if (node->type == GUMBO_NODE_ELEMENT ||
                node->v.element.tag_namespace != GUMBO_NAMESPACE_HTML)
                copy_nodes(reader, &node->v.element.children);
            builder_close(builder);
            break;
        case GUMBO_NODE_COMMENT:
            if (!is_our_comment(reader, &node->v.text))
                builder_comment(builder, span_of(node->v.text.text));
            break;
        default:
            builder_text(builder, span_of(node->v.text.text));
        }
    }
}

static void store_namespaces(struct reader *reader) {
    struct builder *builder = reader->builder;
    uint32_t *uris = reader->element_uris;
    uris[GUMBO_NAMESPACE_HTML] = builder_string(builder, span_of(HTML_NAMESPACE));
    uris[GUMBO_NAMESPACE_SVG] = builder_string(builder, span_of(SVG_NAMESPACE));
    uris[GUMBO_NAMESPACE_MATHML] = builder_string(builder, span_of(MATHML_NAMESPACE));
    uris = reader->attribute_uris;
    uris[GUMBO_ATTR_NAMESPACE_XLINK] = builder_string(builder, span_of(XLINK_NAMESPACE));
    uris[GUMBO_ATTR_NAMESPACE_XML] = builder_string(builder, span_of(XML_NAMESPACE));
    uris[GUMBO_ATTR_NAMESPACE_XMLNS] = builder_string(builder, span_of(XMLNS_NAMESPACE));
}

void html_read_page(struct builder *builder, struct span page) {
    struct reader reader = {.builder = builder};
    const GumboDocument *document = parse_page(&reader, page);
    builder->result.shape.has_quirks = document->doc_type_quirks_mode == GUMBO_DOCTYPE_QUIRKS;
    store_namespaces(&reader);
    copy_nodes(&reader, &document->children);
}
