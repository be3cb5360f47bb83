#include "util/xml/document.h"

#include "util/json/parse.h"
#include "util/text/unicode.h"

#include <limits.h>

/* expat gives a name in a namespace as the namespace, this character, and the local name. */
#define NAMESPACE_END ' '

struct builder {
    XML_Parser parser;
    struct span source;
    struct arena *arena;
    struct xml_element *root, *current;
    struct buffer text;
    size_t depth;
    const char *refusal; /* why a handler stopped the parser, or NULL */
};

static bool is_utf16(struct span text) {
    return span_starts_with(text, "\xFF\xFE") || span_starts_with(text, "\xFE\xFF");
}

bool xml_starts_here(struct span text) {
    size_t at = is_utf16(text) ? 2 : 0;
    while (at > 0 && at < text.length && (!text.start[at] || ascii_is_space(text.start[at])))
        at++;
    return at < text.length && text.start[at] == '<';
}

static void refuse(struct builder *builder, const char *reason) {
    builder->refusal = reason;
    XML_StopParser(builder->parser, XML_FALSE);
}

static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset) {
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    refuse(context, "a DOCTYPE is not allowed");
}

static void read_attributes(struct xml_element *element, const char **attributes) {
    for (; *attributes; attributes += 2) {
        const char *name = attributes[0];
        const char *value = attributes[1];
        if (strcmp(name, "http://www.w3.org/2001/XMLSchema-instance nil") == 0)
            element->is_nil = text_same_word(value, "true") || text_same_word(value, "1");
        else if (strcmp(name, "http://www.w3.org/XML/1998/namespace space") == 0)
            element->keeps_space = text_same_word(value, "preserve");
    }
}

static void on_start(void *context, const char *name, const char **attributes) {
    struct builder *builder = context;
    const char *namespace_end = strrchr(name, NAMESPACE_END);
    struct xml_element *parent = builder->current;
    struct xml_element *element = arena_alloc(builder->arena, sizeof *element);
    if (element)
        element->name = arena_text(builder->arena, namespace_end ? namespace_end + 1 : name);
    if (!element || !element->name) {
        refuse(builder, "out of memory");
        return;
    }
    builder->depth++;
    if (builder->depth > MAX_NESTING) {
        refuse(builder, "elements nest deeper than the limit of 128 levels");
        return;
    }
    element->text = "";
    element->parent = parent;
    element->line = XML_GetCurrentLineNumber64(builder->parser);
    element->has_namespace = namespace_end != NULL;
    element->keeps_space = parent && parent->keeps_space;
    read_attributes(element, attributes);
    if (!parent)
        builder->root = element;
    else if (parent->last_child)
        parent->last_child->next = element;
    else
        parent->first_child = element;
    if (parent)
        parent->last_child = element;
    builder->current = element;
    builder->text.size = 0;
}

static void on_end(void *context, const char *name) {
    (void)name;
    struct builder *builder = context;
    struct xml_element *element = builder->current;
    if (builder->refusal)
        return;
    if (!element->first_child && builder->text.size) {
        element->text = arena_text(builder->arena, buffer_text(&builder->text));
        if (!element->text)
            refuse(builder, "out of memory");
    }
    builder->current = element->parent;
    builder->depth--;
}

static void on_text(void *context, const char *text, int length) {
    struct builder *builder = context;
    if (builder->refusal || !builder->current)
        return;
    /* expat passes each line end in a call of its own, as LF, so only the source shows a CR. */
    int64_t at = XML_GetCurrentByteIndex64(builder->parser);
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
    size_t left = source.length - at;
    memcpy(bytes, source.start + at, left < 4 ? left : 4);
    const char *next = bytes;
    int32_t code = unicode_next(&next);
    if (code == NOT_UTF8)
        return "not UTF-8; save the text as UTF-8";
    if (!unicode_fits_xml(code))
        return "a control character or U+FFFE, which XML cannot carry";
    if (span_ends_with((struct span){source.start, at + 1}, "]]>"))
        return "a raw ]]> in text; write ]]&gt;";
    return "not well-formed; is a & or < not escaped?";
}

/* Adds the names from below the root down to `element` to the error's path. */
static void enter_path_to(const struct xml_element *element, struct diagnostics *diag) {
    if (!element || !element->parent)
        return;
    enter_path_to(element->parent, diag);
    diagnostics_enter(diag, element->name);
}

static void report_syntax_error(struct builder *builder, struct diagnostics *diag) {
    enum XML_Error code = XML_GetErrorCode(builder->parser);
    int64_t at = XML_GetCurrentByteIndex64(builder->parser);
    const char *cause = builder->refusal ? builder->refusal : XML_ErrorString(code);
    bool can_look = at >= 0 && (size_t)at < builder->source.length && !is_utf16(builder->source);
    if (code == XML_ERROR_INVALID_TOKEN && can_look)
        cause = invalid_token_cause(builder->source, (size_t)at);
    size_t line = diag->line;
    size_t column = diag->column;
    size_t depth = diag->depth;
    diag->line = (line ? line - 1 : 0) + XML_GetCurrentLineNumber64(builder->parser);
    diag->column = XML_GetCurrentColumnNumber64(builder->parser) + 1;
    enter_path_to(builder->current, diag);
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
    /* The declaration is overruled: .NET's StringWriter declares utf-16 in UTF-8 files, and
     * PowerShell does the opposite. expat still obeys a byte order mark. */
    struct builder builder = {
        .parser = XML_ParserCreateNS("UTF-8", NAMESPACE_END), .source = text, .arena = arena};
    if (!builder.parser) {
        FAIL_NO_MEMORY(diag);
        return NULL;
    }
    XML_SetUserData(builder.parser, &builder);
    XML_SetStartDoctypeDeclHandler(builder.parser, on_doctype);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    XML_SetCharacterDataHandler(builder.parser, on_text);
    XML_SetStartCdataSectionHandler(builder.parser, on_cdata);
    enum XML_Status status = XML_Parse(builder.parser, text.start, (int)text.length, XML_TRUE);
    const struct xml_element *root = NULL;
    if (arena->failed || builder.text.failed ||
        XML_GetErrorCode(builder.parser) == XML_ERROR_NO_MEMORY)
        FAIL_NO_MEMORY(diag);
    else if (status != XML_STATUS_OK)
        report_syntax_error(&builder, diag);
    else
        root = builder.root;
    XML_ParserFree(builder.parser);
    buffer_free(&builder.text);
    return root;
}

void xml_escape(struct buffer *out, const char *text, bool in_attribute) {
    while (*text) {
        /* Plain ASCII is copied in runs. The cast makes every byte above 0x7F negative. */
        const char *run = text;
        while ((signed char)*text >= 0x20 && *text != '&' && *text != '<' && *text != '>' &&
               *text != '"')
            text++;
        buffer_append(out, run, (size_t)(text - run));
        if (!*text)
            break;
        run = text;
        int32_t code = unicode_next(&text);
        if (code == '&')
            buffer_add(out, "&amp;");
        else if (code == '<')
            buffer_add(out, "&lt;");
        else if (code == '>')
            buffer_add(out, "&gt;");
        else if (!unicode_fits_xml(code))
            buffer_add(out, UTF8_REPLACEMENT);
        else if (code == '\r' || (in_attribute && code < 0x80))
            buffer_format(out, "&#x%X;", (unsigned)code);
        else
            buffer_append(out, run, (size_t)(text - run));
    }
}
