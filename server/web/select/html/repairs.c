#include "server/web/select/html/repairs.h"

#include "server/web/select/html/separators.h"
#include "server/web/select/html/tags.h"

/* After a table or a select, Gumbo picks its mode by the tags of the open elements, and forgets to
 * ask for their namespace. With <svg><td> open, it then fails an assertion. */
static bool misleads_gumbo(const GumboElement *element) {
    if (element->tag_namespace == GUMBO_NAMESPACE_HTML)
        return false;
    switch (element->tag) {
    case GUMBO_TAG_CAPTION:
    case GUMBO_TAG_COLGROUP:
    case GUMBO_TAG_FRAMESET:
    case GUMBO_TAG_HTML:
    case GUMBO_TAG_SELECT:
    case GUMBO_TAG_TBODY:
    case GUMBO_TAG_TD:
    case GUMBO_TAG_TEMPLATE:
    case GUMBO_TAG_TFOOT:
    case GUMBO_TAG_TH:
    case GUMBO_TAG_THEAD:
    case GUMBO_TAG_TR:
        return true;
    default:
        return false;
    }
}

/* The standard lists the starts of old public ids, but Gumbo compares them whole. These are the
 * standard's, with each family cut to what its members share. */
static bool has_old_doctype(const GumboDocument *document) {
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
    struct span id = span_of(document->public_identifier);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (span_starts_with(id, starts[i]))
            return true;
    return span_of(document->system_identifier).length == 0 &&
           (span_starts_with(id, "-//W3C//DTD HTML 4.01 Frameset//") ||
            span_starts_with(id, "-//W3C//DTD HTML 4.01 Transitional//"));
}

static bool is_named(const GumboElement *element, struct span name) {
    /* Cut, so that a very long name is not read again for every end tag. */
    struct span tag = {element->original_tag.data, element->original_tag.length};
    return span_equals(tag_name_in(span_first(tag, name.length + 64)), name);
}

static bool is_foreign(const GumboNode *node) {
    return node->parent && node->v.element.tag_namespace != GUMBO_NAMESPACE_HTML;
}

/* In SVG and MathML, Gumbo compares all of an end tag's text with each original_tag. So the element
 * that it should close gets that very text. False if there is none. */
static bool aim_at_foreign(GumboNode *open, struct span rest) {
    struct span name = tag_name_in(rest);
    for (; is_foreign(open); open = open->parent) {
        if (!is_named(&open->v.element, name))
            continue;
        const char *end = memchr(rest.start, '>', rest.length);
        if (end)
            open->v.element.original_tag =
                (GumboStringPiece){rest.start, (size_t)(end + 1 - rest.start)};
        return true;
    }
    return false;
}

/* Gumbo will close the nearest element whose tag is unknown. Make that the one of this name. */
static void aim_at_unknown(GumboNode *open, struct span name) {
    for (; open->parent; open = open->parent) {
        GumboElement *element = &open->v.element;
        if (is_foreign(open) || !tag_is_unknown(element))
            continue;
        if (is_named(element, name)) {
            element->tag = GUMBO_TAG_UNKNOWN;
            return;
        }
        element->tag = TAG_OF_BYSTANDER;
    }
}

static void repair_after_comment(GumboNode *comment, struct span page) {
    const GumboText *text = &comment->v.text;
    if (strcmp(text->text, SEPARATOR_TEXT) != 0)
        return;
    const char *end = text->original_text.data + text->original_text.length;
    struct span rest = span_from(page, (size_t)(end - page.start));
    if (rest.length < 3 || !span_starts_with(rest, "</") || !ascii_is_letter(rest.start[2]))
        return;
    if (!aim_at_foreign(comment->parent, rest))
        aim_at_unknown(comment->parent, tag_name_in(rest));
}

void repair_new_node(GumboNode *node, struct span page) {
    if (node->type == GUMBO_NODE_COMMENT) {
        repair_after_comment(node, page);
        return;
    }
    if (misleads_gumbo(&node->v.element))
        node->v.element.tag = GUMBO_TAG_UNKNOWN;
    if (node->parent->type == GUMBO_NODE_DOCUMENT && has_old_doctype(&node->parent->v.document))
        node->parent->v.document.doc_type_quirks_mode = GUMBO_DOCTYPE_QUIRKS;
}
