#include "util/xml/document.h"

#include "util/buffer.h"
#include "util/json/parse.h"
#include "util/text/unicode.h"

#include <expat.h>
#include <limits.h>

#define NAMESPACE_END ' '

struct builder {
    XML_Parser parser;
    struct span source;
    struct arena *arena;
    struct xml_element *root, *current;
    struct buffer text;
    size_t depth;
    const char *refusal;
};

static void refuse(struct builder *builder, const char *reason) {
    builder->refusal = reason;
    XML_StopParser(builder->parser, XML_FALSE);
}

static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset) {
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    refuse(context, "a DOCTYPE is not allowed");
}

static void on_start(void *context, const char *name, const char **attributes) {
    struct builder *builder = context;
    const char *local = strrchr(name, NAMESPACE_END);
    struct xml_element *parent = builder->current,
                       *element = arena_alloc(builder->arena, sizeof *element);
    if (!element || !(element->name = arena_text(builder->arena, local ? local + 1 : name))) {
        refuse(builder, "out of memory");
        return;
    }
    if (++builder->depth > MAX_NESTING) {
        refuse(builder, "elements nest deeper than the limit of 128 levels");
        return;
    }
    element->text = "";
    element->parent = parent;
    element->has_namespace = local != NULL;
    element->keeps_space = parent && parent->keeps_space;
    for (; *attributes; attributes += 2) {
        if (strcmp(attributes[0], "http://www.w3.org/2001/XMLSchema-instance nil") == 0)
            element->is_nil =
                ascii_same_word(attributes[1], "true") || ascii_same_word(attributes[1], "1");
        else if (strcmp(attributes[0], "http://www.w3.org/XML/1998/namespace space") == 0)
            element->keeps_space = ascii_same_word(attributes[1], "preserve");
    }
    if (parent) {
        *(parent->last_child ? &parent->last_child->next : &parent->first_child) = element;
        parent->last_child = element;
    } else {
        builder->root = element;
    }
    builder->current = element;
    builder->text.size = 0;
}

static void on_end(void *context, const char *name) {
    (void)name;
    struct builder *builder = context;
    struct xml_element *element = builder->current;
    if (builder->refusal)
        return;
    if (!element->first_child && builder->text.size &&
        !(element->text = arena_text(builder->arena, buffer_text(&builder->text))))
        refuse(builder, "out of memory");
    builder->current = element->parent;
    builder->depth--;
}

static void on_text(void *context, const char *text, int length) {
    struct builder *builder = context;
    if (builder->refusal || !builder->current)
        return;
    /* expat hands over each line end by itself, already turned into LF. */
    XML_Index at = XML_GetCurrentByteIndex(builder->parser);
    if (at >= 0 && (size_t)at < builder->source.length && builder->source.start[at] == '\r')
        builder->current->has_raw_cr = true;
    buffer_append(&builder->text, text, (size_t)length);
}

static void on_cdata(void *context) {
    struct builder *builder = context;
    if (builder->current)
        builder->current->keeps_space = true;
}

/* expat says only "invalid token" for all of these. */
static const char *invalid_token_cause(struct span source, size_t at) {
    char bytes[5] = "";
    const char *next =
        memcpy(bytes, source.start + at, source.length - at < 4 ? source.length - at : 4);
    int32_t code = unicode_next(&next);
    if (code == NOT_UTF8)
        return "not UTF-8; save the text as UTF-8";
    if (!unicode_fits_xml(code))
        return "a control character or U+FFFE, which XML cannot carry";
    if (span_ends_with((struct span){source.start, at + 1}, "]]>"))
        return "a raw ]]> in text; write ]]&gt;";
    return "not well-formed; is a & or < not escaped?";
}

static void report(struct builder *builder, struct diagnostics *diag) {
    enum XML_Error code = XML_GetErrorCode(builder->parser);
    XML_Index at = XML_GetCurrentByteIndex(builder->parser);
    const char *cause = builder->refusal ? builder->refusal : XML_ErrorString(code);
    if (code == XML_ERROR_INVALID_TOKEN && at >= 0 && (size_t)at < builder->source.length)
        cause = invalid_token_cause(builder->source, (size_t)at);
    size_t line = diag->line, column = diag->column, depth = diag->depth;
    diag->line = (line ? line - 1 : 0) + XML_GetCurrentLineNumber(builder->parser);
    diag->column = XML_GetCurrentColumnNumber(builder->parser) + 1;

    const char *open[MAX_NESTING];
    size_t count = 0;
    for (const struct xml_element *at_fault = builder->current; at_fault && at_fault->parent;
         at_fault = at_fault->parent)
        open[count++] = at_fault->name;
    while (count)
        diagnostics_enter(diag, open[--count]);
    FAIL(diag, "invalid XML: %s", cause);
    diag->line = line;
    diag->column = column;
    diag->depth = depth;
}

const struct xml_element *xml_parse(struct arena *arena, struct span text,
                                    struct diagnostics *diag) {
    if (text.length > INT_MAX) {
        FAIL_AS(diag, CAUSE_TOO_LARGE, "the XML is too large");
        return NULL;
    }
    /* UTF-8 whatever the declaration says: .NET's StringWriter declares utf-16 in UTF-8 files. */
    struct builder builder = {XML_ParserCreateNS("UTF-8", NAMESPACE_END), text, .arena = arena};
    if (!builder.parser) {
        FAIL_NO_MEMORY(diag);
        return NULL;
    }
    XML_SetUserData(builder.parser, &builder);
    XML_SetStartDoctypeDeclHandler(builder.parser, on_doctype);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    XML_SetCharacterDataHandler(builder.parser, on_text);
    XML_SetStartCdataSectionHandler(builder.parser, on_cdata);
    bool ok = XML_Parse(builder.parser, text.start, (int)text.length, XML_TRUE) == XML_STATUS_OK;
    if (arena->failed || builder.text.failed ||
        XML_GetErrorCode(builder.parser) == XML_ERROR_NO_MEMORY)
        ok = FAIL_NO_MEMORY(diag);
    else if (!ok)
        report(&builder, diag);
    XML_ParserFree(builder.parser);
    buffer_free(&builder.text);
    return ok ? builder.root : NULL;
}
