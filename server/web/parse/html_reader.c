/* Has Gumbo parse a page, and makes of its tree what a browser's DOM would be.
 *
 * The page is rewritten first, where Gumbo would read an ordinary page unlike a browser.
 *
 * - Gumbo overflows on a character reference past U+10FFFF. It gets one to U+FFFD.
 * - It misses an end tag of SVG that has a space in it. It gets end tags with only their names.
 * - It puts the last text of a form after the form. It gets an empty comment before </form>.
 * - It takes most old doctypes for new ones. It gets a doctype with no name, which means quirks.
 * - It takes all unknown elements for the same, so </my-card> closes <my-icon>. Then my-card gets
 *   an alias: a tag that Gumbo knows, and that the page does not use.
 *
 * Scripts, styles and comments stay as they are. */
#include "server/web/parse/builder.h"

#include <gumbo.h>
#include <stdio.h>

/* What each </form> is rewritten as. The reader leaves the comment out. */
#define HTML_FORM_END "<!></form>"

/* It starts zeroed. */
struct html_aliases {
    char name_of[GUMBO_TAG_LAST][64]; /* of the unknown element that this tag stands for, or "" */
    bool is_taken[GUMBO_TAG_LAST];    /* by the page, or as an alias */
};

struct html_source {
    struct span text; /* in the builder's scratch */
    /* The length of a first part in which very many tags are left open; or 0. */
    size_t unclosed_length;
};

/* Gumbo knows these tags, and no rule of its parser mentions them. */
static const GumboTag spare_tags[] = {
    GUMBO_TAG_NEXTID,   GUMBO_TAG_MULTICOL, GUMBO_TAG_SPACER, GUMBO_TAG_BLINK, GUMBO_TAG_ACRONYM,
    GUMBO_TAG_BDI,      GUMBO_TAG_BDO,      GUMBO_TAG_DFN,    GUMBO_TAG_SAMP,  GUMBO_TAG_KBD,
    GUMBO_TAG_DATALIST, GUMBO_TAG_PROGRESS, GUMBO_TAG_OUTPUT, GUMBO_TAG_METER, GUMBO_TAG_DATA,
    GUMBO_TAG_CANVAS,   GUMBO_TAG_AUDIO,    GUMBO_TAG_VIDEO,  GUMBO_TAG_MAP,   GUMBO_TAG_MARK,
    GUMBO_TAG_CITE,     GUMBO_TAG_ABBR,     GUMBO_TAG_INS,    GUMBO_TAG_DEL,   GUMBO_TAG_Q};

/* Elements that have no end tag, or often lack it. */
static const bool closes_itself[GUMBO_TAG_LAST] = {
    [GUMBO_TAG_AREA] = 1, [GUMBO_TAG_BR] = 1,     [GUMBO_TAG_DD] = 1,    [GUMBO_TAG_DT] = 1,
    [GUMBO_TAG_HR] = 1,   [GUMBO_TAG_IMG] = 1,    [GUMBO_TAG_INPUT] = 1, [GUMBO_TAG_LI] = 1,
    [GUMBO_TAG_LINK] = 1, [GUMBO_TAG_META] = 1,   [GUMBO_TAG_P] = 1,     [GUMBO_TAG_TD] = 1,
    [GUMBO_TAG_TH] = 1,   [GUMBO_TAG_OPTION] = 1, [GUMBO_TAG_TR] = 1,    [GUMBO_TAG_SOURCE] = 1};

/* The elements of SVG and MathML that Gumbo knows. Any other known tag is taken to end an <svg> or
 * a <math> that was left open. */
static const bool may_be_foreign[GUMBO_TAG_LAST] = {
    [GUMBO_TAG_UNKNOWN] = 1, [GUMBO_TAG_SVG] = 1,
    [GUMBO_TAG_TITLE] = 1,   [GUMBO_TAG_DESC] = 1,
    [GUMBO_TAG_STYLE] = 1,   [GUMBO_TAG_SCRIPT] = 1,
    [GUMBO_TAG_IMAGE] = 1,   [GUMBO_TAG_FOREIGNOBJECT] = 1,
    [GUMBO_TAG_MATH] = 1,    [GUMBO_TAG_MI] = 1,
    [GUMBO_TAG_MO] = 1,      [GUMBO_TAG_MN] = 1,
    [GUMBO_TAG_MS] = 1,      [GUMBO_TAG_MTEXT] = 1};

struct rewriter {
    struct builder *builder;
    struct html_aliases *aliases;
    struct span rest;
    struct html_source out;
    size_t unclosed; /* start tags, less end tags */
    size_t foreign;  /* the same for <svg> and <math> alone */
};

/* Scanning, as the standard's tokenizer does */

static bool ends_name(char c) { return dom_is_space(c) || c == '/' || c == '>'; }

/* The name in the start or end tag that the text begins with. */
static struct span tag_name(struct span text) {
    while (span_starts_with(text, "</>")) /* Gumbo counts these as a part of the next tag */
        text = span_from(text, 3);
    if (text.length == 0)
        return span_of("");
    text = span_from(text, span_starts_with(text, "</") ? 2 : 1);
    size_t length = 0;
    while (length < text.length && !ends_name(text.start[length]))
        length++;
    return (struct span){text.start, length};
}

/* The offset just past the next `part` at or after `from`; the text's length if there is none. */
static size_t past(struct span text, size_t from, const char *part) {
    const char *found = memmem(text.start + from, text.length - from, part, strlen(part));
    return found ? (size_t)(found - text.start) + strlen(part) : text.length;
}

static size_t past_spaces(struct span text, size_t at) {
    while (at < text.length && dom_is_space(text.start[at]))
        at++;
    return at;
}

static size_t past_attribute(struct span text, size_t at) {
    do
        at++;
    while (at < text.length && !ends_name(text.start[at]) && text.start[at] != '=');
    at = past_spaces(text, at);
    if (at == text.length || text.start[at] != '=')
        return at;
    at = past_spaces(text, at + 1);
    if (at < text.length && (text.start[at] == '"' || text.start[at] == '\''))
        return past(text, at + 1, (char[]){text.start[at], '\0'});
    while (at < text.length && !dom_is_space(text.start[at]) && text.start[at] != '>')
        at++;
    return at;
}

/* What follows a tag's name, with its ">". Empty if the page ends first. */
static struct span rest_of_tag(struct builder *builder, struct span text) {
    size_t attributes = 0;
    for (size_t at = 0; at < text.length;) {
        if (text.start[at] == '>')
            return span_first(text, at + 1);
        if (ends_name(text.start[at])) {
            at++;
        } else {
            builder_check_attributes(builder, ++attributes);
            at = past_attribute(text, at);
        }
    }
    return span_first(text, 0);
}

static size_t comment_length(struct span text) {
    for (size_t end = past(text, 4, ">"); end < text.length; end = past(text, end, ">")) {
        struct span comment = span_first(text, end);
        if (span_ends_with(comment, "-->") || span_ends_with(span_from(comment, 4), "--!>"))
            return end;
    }
    return text.length;
}

static bool is_tag_of(struct span text, const char *opening, struct span name) {
    return span_starts_with(text, opening) &&
           span_equals(tag_name(span_first(text, strlen(opening) + name.length + 1)), name);
}

/* Up to the end tag of this name. Within <!-- -->, a script may hold a whole other script. */
static size_t raw_text_length(struct span text, struct span name) {
    enum { PLAIN, IN_COMMENT, IN_INNER_SCRIPT } place = PLAIN;
    for (size_t at = 0; at < text.length; at++) {
        if (text.start[at] != '<' && text.start[at] != '-')
            continue;
        struct span here = span_from(text, at);
        if (is_tag_of(here, "</", name)) {
            if (place != IN_INNER_SCRIPT)
                return at;
            place = IN_COMMENT;
        } else if (span_starts_with(here, "-->")) {
            place = PLAIN;
        } else if (place == PLAIN && span_starts_with(here, "<!--") && span_is(name, "script")) {
            place = IN_COMMENT;
        } else if (place == IN_COMMENT && is_tag_of(here, "<", name)) {
            place = IN_INNER_SCRIPT;
        }
    }
    return text.length;
}

/* Rewriting */

static void put(struct rewriter *rewriter, struct span text) {
    builder_append_scratch(rewriter->builder, text);
    rewriter->out.text.length += text.length;
}

static struct span take(struct rewriter *rewriter, size_t length) {
    struct span taken = span_first(rewriter->rest, length);
    rewriter->rest = span_from(rewriter->rest, length);
    return taken;
}

/* For text in which character references count. */
static void put_text(struct rewriter *rewriter, struct span text) {
    enum { LAST_CHARACTER = 0x10FFFF };
    while (text.length) {
        size_t start = past(text, 0, "&#");
        int base = span_starts_with(span_from(text, start), "x") ? 16 : 10;
        start += base == 16;
        size_t end = start;
        int code = 0;
        for (; end < text.length; end++) {
            int digit = ascii_hex_value(text.start[end]);
            if (digit < 0 || digit >= base)
                break;
            if (code <= LAST_CHARACTER)
                code = code * base + digit;
        }
        put(rewriter, span_first(text, code > LAST_CHARACTER ? start : end));
        if (code > LAST_CHARACTER)
            put(rewriter, span_of(base == 16 ? "FFFD" : "65533"));
        text = span_from(text, end);
    }
}

/* The standard lists the starts of old public ids, but Gumbo compares them whole. These are the
 * standard's, with each family cut to what its members share. */
static bool is_old_doctype(struct span markup) {
    static const char *const starts[] = {"+//Silmaril//",
                                         "-//AdvaSoft Ltd//",
                                         "-//AS//",
                                         "-//IETF//DTD HTML",
                                         "-//Metrius//",
                                         "-//Microsoft//DTD Internet Explorer",
                                         "-//Netscape Comm. Corp.//",
                                         "-//O'Reilly and Associates//",
                                         "-//SoftQuad",
                                         "-//Spyglass//",
                                         "-//SQ//",
                                         "-//Sun Microsystems Corp.//",
                                         "-//W3C//DTD HTML 3",
                                         "-//W3C//DTD HTML 4.0 Frameset//",
                                         "-//W3C//DTD HTML 4.0 Transitional//",
                                         "-//W3C//DTD HTML Experimental",
                                         "-//W3C//DTD W3 HTML//",
                                         "-//W3O//",
                                         "-//WebTechs//"};
    struct span rest = span_from(markup, span_up_to_any(markup, "\"'").length);
    struct span id;
    if (!span_starts_with(markup, "<!DOCTYPE") || rest.length == 0)
        return false;
    char quote = rest.start[0];
    rest = span_from(rest, 1);
    span_split(&rest, quote, &id);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (span_starts_with(id, starts[i]))
            return true;
    bool has_system_id = span_up_to_any(rest, "\"'").length < rest.length;
    return !has_system_id && (span_starts_with(id, "-//W3C//DTD HTML 4.01 Frameset//") ||
                              span_starts_with(id, "-//W3C//DTD HTML 4.01 Transitional//"));
}

/* GUMBO_TAG_UNKNOWN if it has none. */
static GumboTag alias_of(const struct html_aliases *aliases, struct span name) {
    for (size_t i = 0; i < COUNT_OF(spare_tags); i++)
        if (span_is(name, aliases->name_of[spare_tags[i]]))
            return spare_tags[i];
    return GUMBO_TAG_UNKNOWN;
}

/* Gives the name an alias from the next rewrite on. False if it has one, or none is left. */
static bool add_alias(struct html_aliases *aliases, struct span name) {
    if (name.length >= sizeof aliases->name_of[0] || alias_of(aliases, name) != GUMBO_TAG_UNKNOWN)
        return false;
    for (size_t i = 0; i < COUNT_OF(spare_tags); i++) {
        if (!aliases->is_taken[spare_tags[i]]) {
            aliases->is_taken[spare_tags[i]] = true;
            memcpy(aliases->name_of[spare_tags[i]], name.start, name.length);
            return true;
        }
    }
    return false;
}

static void count_tag(struct rewriter *rewriter, GumboTag tag, bool is_end) {
    bool is_foreign = tag == GUMBO_TAG_SVG || tag == GUMBO_TAG_MATH;
    if (!may_be_foreign[tag])
        rewriter->foreign = 0;
    if (closes_itself[tag])
        return;
    if (is_end) {
        rewriter->unclosed -= rewriter->unclosed > 0;
        rewriter->foreign -= is_foreign && rewriter->foreign > 0;
        return;
    }
    rewriter->unclosed++;
    rewriter->foreign += is_foreign;
    if (rewriter->unclosed > 4 * MAX_PAGE_DEPTH && !rewriter->out.unclosed_length)
        rewriter->out.unclosed_length = rewriter->out.text.length;
}

/* What some elements hold is text, however much it looks like markup. */
static void copy_content(struct rewriter *rewriter, GumboTag tag, struct span name) {
    bool has_references =
        (tag == GUMBO_TAG_TITLE && !rewriter->foreign) || tag == GUMBO_TAG_TEXTAREA;
    bool is_raw = tag == GUMBO_TAG_SCRIPT || tag == GUMBO_TAG_STYLE || tag == GUMBO_TAG_IFRAME ||
                  tag == GUMBO_TAG_XMP || tag == GUMBO_TAG_NOEMBED || tag == GUMBO_TAG_NOFRAMES;
    if (has_references || (is_raw && rewriter->foreign))
        put_text(rewriter, take(rewriter, raw_text_length(rewriter->rest, name)));
    else if (is_raw)
        put(rewriter, take(rewriter, raw_text_length(rewriter->rest, name)));
    else if (tag == GUMBO_TAG_PLAINTEXT)
        put(rewriter, take(rewriter, rewriter->rest.length));
}

static void rewrite_tag(struct rewriter *rewriter, bool is_end) {
    struct span name = tag_name(rewriter->rest);
    struct span opening = take(rewriter, is_end ? 2 : 1);
    take(rewriter, name.length);
    struct span rest = take(rewriter, rest_of_tag(rewriter->builder, rewriter->rest).length);
    if (rest.length == 0) { /* a tag that never ends is dropped */
        take(rewriter, rewriter->rest.length);
        return;
    }
    GumboTag tag = gumbo_tagn_enum(name.start, (unsigned)name.length);
    rewriter->aliases->is_taken[tag] = true;
    GumboTag alias = tag == GUMBO_TAG_UNKNOWN ? alias_of(rewriter->aliases, name) : tag;
    if (is_end && tag == GUMBO_TAG_FORM) {
        put(rewriter, span_of(HTML_FORM_END));
    } else {
        put(rewriter, opening);
        put(rewriter, alias == tag ? name : span_of(gumbo_normalized_tagname(alias)));
        put_text(rewriter, is_end ? span_of(">") : rest);
    }
    bool may_be_empty = rewriter->foreign || tag == GUMBO_TAG_SVG || tag == GUMBO_TAG_MATH;
    if (may_be_empty && span_ends_with(rest, "/>"))
        return;
    count_tag(rewriter, tag, is_end);
    if (!is_end)
        copy_content(rewriter, tag, name);
}

/* The rest starts with "<". */
static void rewrite_markup(struct rewriter *rewriter) {
    struct span rest = rewriter->rest;
    bool is_end = span_starts_with(rest, "</");
    size_t name_at = is_end ? 2 : 1;
    if (name_at < rest.length && ascii_is_letter(rest.start[name_at])) {
        rewrite_tag(rewriter, is_end);
    } else if (span_starts_with(rest, "<!--")) {
        put(rewriter, take(rewriter, comment_length(rest)));
    } else if (rewriter->foreign && span_starts_with(rest, "<![CDATA[")) {
        put(rewriter, take(rewriter, past(rest, 0, "]]>")));
    } else if (is_end || span_starts_with(rest, "<!") || span_starts_with(rest, "<?")) {
        struct span markup = take(rewriter, past(rest, 0, ">"));
        put(rewriter, is_old_doctype(markup) ? span_of("<!DOCTYPE>") : markup);
    } else {
        put(rewriter, take(rewriter, 1));
    }
}

static struct html_source rewrite_page(struct builder *builder, struct span page,
                                       struct html_aliases *aliases) {
    struct rewriter rewriter = {builder, aliases, page,
                                .out.text.start = builder_alloc(builder, 0)};
    while (rewriter.rest.length) {
        const char *markup = memchr(rewriter.rest.start, '<', rewriter.rest.length);
        size_t length = markup ? (size_t)(markup - rewriter.rest.start) : rewriter.rest.length;
        put_text(&rewriter, take(&rewriter, length));
        if (markup)
            rewrite_markup(&rewriter);
    }
    return rewriter.out;
}

/* Parsing, and copying Gumbo's tree */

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

static struct span span_of_piece(GumboStringPiece piece) {
    return (struct span){piece.data, piece.length};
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
        struct span name = tag_name(span_of_piece(element->original_tag));
        struct span closed_by = tag_name(span_of_piece(element->original_end_tag));
        if (closed_by.length && !span_equals(name, closed_by))
            reader->has_new_alias |= add_alias(&reader->aliases, closed_by);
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
        struct html_source source = rewrite_page(reader->builder, page, &reader->aliases);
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
        written = tag_name(span_of_piece(element->original_tag));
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
    struct span written = span_of_piece(attribute->original_name);
    size_t start = written.length;
    while (start > 0 && !ends_name(written.start[start - 1]))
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

void html_read_entity(char out[ENTITY_TEXT_SIZE], struct builder *builder, struct span reference) {
    size_t scratch_size = builder->scratch.size;
    char page[2 * ENTITY_TEXT_SIZE];
    snprintf(page, sizeof page, "<html a='%.*s'>", SPAN_ARGS(reference));
    const GumboNode *html = parse(builder, span_of(page))->children.data[0];
    const GumboAttribute *attribute = html->v.element.attributes.data[0];
    snprintf(out, ENTITY_TEXT_SIZE, "%s", attribute->value);
    builder->scratch.size = scratch_size;
}
