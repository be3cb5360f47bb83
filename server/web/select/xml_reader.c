/* Reads XML with expat, which fetches nothing. Prefixes are resolved here, because expat would copy
 * the namespace into each name, and a page can make that take gigabytes. */
#include "server/web/select/readers.h"
#include "server/web/select/select_limits.h"
#include "util/xml/any_expat.h"

enum { ELEMENTS_PER_TIME_CHECK = 64 };

/* A namespace declaration that is in scope. The prefix and the URI are the builder's strings. */
struct binding {
    uint32_t prefix, prefix_length, uri;
    size_t depth; /* of the element that has it */
};

struct reader {
    XML_Parser parser;
    struct builder *builder;
    struct buffer bindings; /* innermost last */
    size_t skipped_lines;
    size_t elements;
    bool in_doctype;
};

static void refuse(struct reader *reader, const char *cause) {
    struct builder *builder = reader->builder;
    size_t line = reader->skipped_lines + XML_GetCurrentLineNumber64(reader->parser);
    if (!builder->failed)
        FAIL_AS(builder->diag, CAUSE_UNPROCESSABLE, "the page cannot be read as XML: line %zu: %s",
                line, cause);
    builder->failed = true;
    XML_StopParser(reader->parser, XML_FALSE);
}

static size_t binding_count(const struct reader *reader) {
    return reader->bindings.size / sizeof(struct binding);
}

static const struct binding *binding_at(const struct reader *reader, size_t index) {
    return (const struct binding *)(const void *)reader->bindings.data + index;
}

static void bind_prefix(struct reader *reader, const char *prefix, const char *uri, size_t depth) {
    struct binding binding = {.prefix_length = (uint32_t)strlen(prefix), .depth = depth};
    binding.prefix = builder_string(reader->builder, span_of(prefix));
    binding.uri = *uri ? builder_string(reader->builder, span_of(uri)) : 0;
    buffer_append(&reader->bindings, &binding, sizeof binding);
    if (reader->bindings.failed)
        builder_fail_memory(reader->builder);
}

static uint32_t uri_of_prefix(struct reader *reader, struct span prefix) {
    if (reader->builder->failed)
        return 0;
    const char *strings = reader->builder->strings.data;
    for (size_t i = binding_count(reader); i > 0; i--) {
        const struct binding *binding = binding_at(reader, i - 1);
        if (binding->prefix_length == prefix.length &&
            memcmp(strings + binding->prefix, prefix.start, prefix.length) == 0)
            return binding->uri;
    }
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

static void check_time(struct reader *reader) {
    builder_check_time(reader->builder, (size_t)XML_GetCurrentByteIndex64(reader->parser));
}

static void on_start(void *context, const char *written, const char **attributes) {
    struct reader *reader = context;
    struct builder *builder = reader->builder;
    /* The names and values that follow these are defaults from the DTD. */
    int count = XML_GetSpecifiedAttributeCount(reader->parser);
    if (count / 2 > MAX_ELEMENT_ATTRIBUTES)
        builder_fail_limit(builder, PAGE_LIMIT_ATTRIBUTES);
    for (int i = 0; i < count; i += 2) {
        if (strcmp(attributes[i], "xmlns") == 0)
            bind_prefix(reader, "", attributes[i + 1], builder->depth + 1);
        else if (strncmp(attributes[i], "xmlns:", 6) == 0)
            bind_prefix(reader, attributes[i] + 6, attributes[i + 1], builder->depth + 1);
    }
    struct node_name name = resolve(reader, written, false);
    bool is_html =
        !builder->failed && strcmp(builder->strings.data + name.uri, HTML_NAMESPACE) == 0;
    builder_open(builder, name, is_html);
    for (int i = 0; i < count; i += 2)
        builder_attribute(builder, resolve(reader, attributes[i], true),
                          span_of(attributes[i + 1]));
    reader->elements++;
    if (reader->elements % ELEMENTS_PER_TIME_CHECK == 0 || count > ELEMENTS_PER_TIME_CHECK)
        check_time(reader);
    if (builder->failed)
        XML_StopParser(reader->parser, XML_FALSE);
}

static void on_end(void *context, const char *name) {
    (void)name;
    struct reader *reader = context;
    if (reader->builder->failed)
        return;
    while (binding_at(reader, binding_count(reader) - 1)->depth == reader->builder->depth)
        reader->bindings.size -= sizeof(struct binding);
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
    if (!reader->in_doctype)
        return;
    if (span_is((struct span){text, (size_t)length}, "<!ENTITY"))
        refuse(reader, "it declares an entity, and entities are never expanded");
    check_time(reader);
    if (reader->builder->failed)
        XML_StopParser(reader->parser, XML_FALSE);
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

static void set_handlers(struct reader *reader) {
    XML_Parser parser = reader->parser;
    XML_SetUserData(parser, reader);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    XML_SetCommentHandler(parser, on_comment);
    XML_SetProcessingInstructionHandler(parser, on_instruction);
    XML_SetDoctypeDeclHandler(parser, on_doctype, on_doctype_end);
    XML_SetDefaultHandler(parser, on_other);
    XML_SetSkippedEntityHandler(parser, on_unknown_entity);
}

void xml_read_page(struct builder *builder, struct span text) {
    struct reader reader = {.parser = XML_ParserCreate("UTF-8"), .builder = builder};
    if (!reader.parser) {
        builder_fail_memory(builder);
        return;
    }
    /* Many servers send white space before the declaration, though XML forbids it. */
    for (; text.length > 0 && ascii_is_space(*text.start); text = span_from(text, 1))
        if (*text.start == '\n')
            reader.skipped_lines++;
    bind_prefix(&reader, "xml", XML_NAMESPACE, 0);
    bind_prefix(&reader, "xmlns", XMLNS_NAMESPACE, 0);
    set_handlers(&reader);
    if (XML_Parse(reader.parser, text.start, (int)text.length, XML_TRUE) != XML_STATUS_OK) {
        enum XML_Error code = XML_GetErrorCode(reader.parser);
        if (code == XML_ERROR_NO_MEMORY)
            builder_fail_memory(builder);
        else
            refuse(&reader, XML_ErrorString(code));
    }
    XML_ParserFree(reader.parser);
    buffer_free(&reader.bindings);
}
