/* Reads XML with expat, which fetches nothing. Prefixes are resolved here, because expat would copy
 * the namespace into each name, and a page can make that take gigabytes. */
#include "server/web/parse/builder.h"
#include "util/text/unicode.h"
#include "util/xml/document.h"

#include <stdio.h>

/* A namespace declaration that is in scope. */
struct binding {
    struct span prefix;
    uint32_t uri;
    size_t depth; /* of the element that has it */
    const struct binding *outer;
};

struct reader {
    XML_Parser parser;
    struct builder *builder;
    const struct binding *innermost;
    struct span text;
    size_t skipped_lines;
    bool in_doctype;
};

/* expat gives its allocator no context. A parser's process has one thread, and one builder. */
static struct builder *allocating_builder;

/* Each block has its size before it. */
static void *reallocate(void *old, size_t size) {
    size_t *block = builder_alloc(allocating_builder, sizeof size + size);
    *block = size;
    if (old) {
        size_t old_size = ((size_t *)old)[-1];
        memcpy(block + 1, old, old_size < size ? old_size : size);
    }
    return block + 1;
}

static void *allocate(size_t size) { return reallocate(NULL, size); }

static void keep_allocated(void *block) { (void)block; }

_Noreturn static void refuse(const struct reader *reader, const char *cause) {
    size_t line = reader->skipped_lines + XML_GetCurrentLineNumber64(reader->parser);
    builder_refuse(reader->builder, "the page cannot be read as XML: line %zu: %s", line, cause);
}

static void bind_prefix(struct reader *reader, const char *prefix, const char *uri, size_t depth) {
    struct builder *builder = reader->builder;
    struct binding *binding = builder_alloc(builder, sizeof *binding);
    binding->prefix = span_of(builder->strings.start + builder_string(builder, span_of(prefix)));
    binding->uri = *uri ? builder_string(builder, span_of(uri)) : 0;
    binding->depth = depth;
    binding->outer = reader->innermost;
    reader->innermost = binding;
}

static uint32_t uri_of_prefix(const struct reader *reader, struct span prefix) {
    for (const struct binding *binding = reader->innermost; binding; binding = binding->outer)
        if (binding->prefix.length == prefix.length &&
            memcmp(binding->prefix.start, prefix.start, prefix.length) == 0)
            return binding->uri;
    if (prefix.length > 0)
        refuse(reader, "a prefix is not declared");
    return 0;
}

static struct node_name resolve(struct reader *reader, const char *written, bool is_attribute) {
    const char *colon = strchr(written, ':');
    size_t prefix_length = colon ? (size_t)(colon - written) : 0;
    struct node_name name = {.qualified = builder_string(reader->builder, span_of(written))};
    name.local = name.qualified + (uint32_t)(colon ? prefix_length + 1 : 0);
    if (colon || !is_attribute)
        name.uri = uri_of_prefix(reader, (struct span){written, prefix_length});
    else if (strcmp(written, "xmlns") == 0)
        name.uri = uri_of_prefix(reader, span_of("xmlns"));
    return name;
}

static void on_start(void *context, const char *written, const char **attributes) {
    struct reader *reader = context;
    struct builder *builder = reader->builder;
    /* The names and values that follow these are defaults from the DTD. */
    int count = XML_GetSpecifiedAttributeCount(reader->parser);
    builder_check_attributes(builder, (size_t)count / 2);
    for (int i = 0; i < count; i += 2) {
        if (strcmp(attributes[i], "xmlns") == 0)
            bind_prefix(reader, "", attributes[i + 1], builder->depth + 1);
        else if (strncmp(attributes[i], "xmlns:", 6) == 0)
            bind_prefix(reader, attributes[i] + 6, attributes[i + 1], builder->depth + 1);
    }
    struct node_name name = resolve(reader, written, false);
    bool is_html = strcmp(builder->strings.start + name.uri, HTML_NAMESPACE) == 0;
    builder_open(builder, name, is_html);
    for (int i = 0; i < count; i += 2)
        builder_attribute(builder, resolve(reader, attributes[i], true),
                          span_of(attributes[i + 1]));
}

static void on_end(void *context, const char *name) {
    (void)name;
    struct reader *reader = context;
    while (reader->innermost->depth == reader->builder->depth)
        reader->innermost = reader->innermost->outer;
    builder_close(reader->builder);
}

static void on_text(void *context, const char *text, int length) {
    struct reader *reader = context;
    builder_text(reader->builder, (struct span){text, (size_t)length});
}

static void on_comment(void *context, const char *text) {
    struct reader *reader = context;
    if (!reader->in_doctype)
        builder_comment(reader->builder, span_of(text));
}

static void on_instruction(void *context, const char *target, const char *text) {
    struct reader *reader = context;
    if (!reader->in_doctype)
        builder_instruction(reader->builder, span_of(target), span_of(text));
}

static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset) {
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    struct reader *reader = context;
    reader->in_doctype = true;
}

static void on_doctype_end(void *context) {
    struct reader *reader = context;
    reader->in_doctype = false;
}

/* Gets the markup that has no handler of its own. */
static void on_other(void *context, const char *text, int length) {
    struct reader *reader = context;
    if (reader->in_doctype && span_is((struct span){text, (size_t)length}, "<!ENTITY"))
        refuse(reader, "it declares an entity, and entities are never expanded");
}

/* An entity that only the unread external DTD could declare stays as it is written. */
static void on_unknown_entity(void *context, const char *name, int is_parameter) {
    struct reader *reader = context;
    if (is_parameter)
        return;
    builder_text(reader->builder, span_of("&"));
    builder_text(reader->builder, span_of(name));
    builder_text(reader->builder, span_of(";"));
}

/* `reference` is like "&eacute;". The value is escaped twice, since it is read twice. */
static void declare_entity(XML_Parser dtd, struct builder *builder, struct span reference) {
    char text[ENTITY_TEXT_SIZE], piece[2 * ENTITY_TEXT_SIZE];
    html_read_entity(text, builder, reference);
    struct span name = {reference.start + 1, reference.length - 2};
    XML_Parse(dtd, piece, snprintf(piece, sizeof piece, "<!ENTITY %.*s '", SPAN_ARGS(name)), false);
    for (const char *at = text; *at;)
        XML_Parse(dtd, piece, snprintf(piece, sizeof piece, "&#38;#%d;", unicode_next(&at)), false);
    XML_Parse(dtd, "'>", 2, false);
}

/* No DTD is read. As in a browser, those of XHTML stand for the entities of HTML. */
static int on_external_dtd(XML_Parser parser, const char *context, const char *base,
                           const char *system_id, const char *public_id) {
    (void)base, (void)system_id;
    const struct reader *reader = XML_GetUserData(parser);
    if (context || !span_contains(span_of(public_id), "XHTML"))
        return XML_STATUS_OK;
    XML_Parser dtd = XML_ExternalEntityParserCreate(parser, NULL, "UTF-8");
    XML_SetDefaultHandlerExpand(dtd, NULL);
    struct span rest = reader->text, before;
    while (span_split(&rest, '&', &before) && rest.start) {
        size_t length = 0;
        while (length < rest.length && (ascii_is_letter(rest.start[length]) ||
                                        (length && ascii_is_digit(rest.start[length]))))
            length++;
        if (length && length + 2 < ENTITY_TEXT_SIZE &&
            span_starts_with(span_from(rest, length), ";"))
            declare_entity(dtd, reader->builder, (struct span){rest.start - 1, length + 2});
    }
    return XML_Parse(dtd, "", 0, true);
}

void xml_read_page(struct builder *builder, struct span text) {
    static const XML_Memory_Handling_Suite memory = {allocate, reallocate, keep_allocated};
    allocating_builder = builder;
    struct reader reader = {XML_ParserCreate_MM("UTF-8", &memory, NULL), .builder = builder};
    /* Many servers send white space before the declaration, though XML forbids it. */
    for (; text.length > 0 && ascii_is_space(*text.start); text = span_from(text, 1))
        if (*text.start == '\n')
            reader.skipped_lines++;
    reader.text = text;
    bind_prefix(&reader, "xml", XML_NAMESPACE, 0);
    bind_prefix(&reader, "xmlns", XMLNS_NAMESPACE, 0);
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    XML_SetCommentHandler(reader.parser, on_comment);
    XML_SetProcessingInstructionHandler(reader.parser, on_instruction);
    XML_SetDoctypeDeclHandler(reader.parser, on_doctype, on_doctype_end);
    XML_SetDefaultHandlerExpand(reader.parser, on_other);
    XML_SetSkippedEntityHandler(reader.parser, on_unknown_entity);
    XML_SetParamEntityParsing(reader.parser, XML_PARAM_ENTITY_PARSING_UNLESS_STANDALONE);
    XML_SetExternalEntityRefHandler(reader.parser, on_external_dtd);
    if (XML_Parse(reader.parser, text.start, (int)text.length, XML_TRUE) != XML_STATUS_OK)
        refuse(&reader, XML_ErrorString(XML_GetErrorCode(reader.parser)));
}
