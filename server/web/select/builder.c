#include "server/web/select/builder.h"

#include "server/web/select/select_limits.h"

#include <stdlib.h>
#include <time.h>

/* A sanitizer slows honest work several times over. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SLOWNESS 10
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SLOWNESS 10
#endif
#endif
#ifndef SLOWNESS
#define SLOWNESS 1
#endif

void builder_fail_limit(struct builder *builder, enum page_limit limit) {
    if (builder->failed)
        return;
    builder->failed = true;
    struct diagnostics *diag = builder->diag;
    switch (limit) {
    case PAGE_LIMIT_DEPTH:
        FAIL_AS(diag, CAUSE_UNPROCESSABLE,
                "the page's elements nest deeper than the limit of %d levels", MAX_PAGE_DEPTH);
        break;
    case PAGE_LIMIT_NODES:
        FAIL_AS(diag, CAUSE_UNPROCESSABLE, "the page has more than the limit of %d nodes",
                MAX_PAGE_NODES);
        break;
    case PAGE_LIMIT_ATTRIBUTES:
        FAIL_AS(diag, CAUSE_UNPROCESSABLE,
                "an element of the page has more than the limit of %d attributes",
                MAX_ELEMENT_ATTRIBUTES);
        break;
    case PAGE_LIMIT_STRINGS:
        FAIL_AS(diag, CAUSE_UNPROCESSABLE,
                "the page's names and attributes come to more than the limit of %zu MiB",
                MAX_PAGE_STRING_BYTES / MIB);
        break;
    case PAGE_LIMIT_MEMORY:
        FAIL_AS(diag, CAUSE_UNPROCESSABLE,
                "parsing the page takes more than the limit of %zu MiB of memory",
                MAX_HTML_PARSER_BYTES / MIB);
        break;
    case PAGE_LIMIT_TIME:
        FAIL_AS(diag, CAUSE_UNPROCESSABLE,
                "parsing the page takes more than the limit of %d ms, plus %d ms for each MiB",
                (int)(MAX_PARSE_SECONDS * 1000), (int)(MAX_PARSE_SECONDS_PER_MIB * 1000));
        break;
    }
}

void builder_fail_memory(struct builder *builder) {
    if (!builder->failed)
        FAIL_NO_MEMORY(builder->diag);
    builder->failed = true;
}

/* Unlike the time of day, this does not run while the machine is busy with something else. */
static double processor_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void builder_check_time(struct builder *builder, size_t bytes_done) {
    double allowed = MAX_PARSE_SECONDS + MAX_PARSE_SECONDS_PER_MIB * (double)bytes_done / MIB;
    if (processor_seconds() - builder->started > allowed * SLOWNESS)
        builder_fail_limit(builder, PAGE_LIMIT_TIME);
}

static struct node *node_at(const struct builder *builder, node_id id) {
    return (struct node *)(void *)builder->nodes.data + id;
}

static node_id node_count(const struct builder *builder) {
    return (node_id)(builder->nodes.size / sizeof(struct node));
}

static void append(struct builder *builder, struct buffer *buffer, const void *bytes, size_t size) {
    if (builder->failed)
        return;
    buffer_append(buffer, bytes, size);
    if (buffer->failed)
        builder_fail_memory(builder);
}

static bool add_node(struct builder *builder, struct node node) {
    if (node_count(builder) > MAX_PAGE_NODES)
        builder_fail_limit(builder, PAGE_LIMIT_NODES);
    node.parent = builder->open;
    node.end = node_count(builder) + 1;
    append(builder, &builder->nodes, &node, sizeof node);
    return !builder->failed;
}

static bool add_child(struct builder *builder, struct node node) {
    node.previous = builder->last;
    builder->last = node_count(builder);
    return add_node(builder, node);
}

void builder_start(struct builder *builder, struct diagnostics *diag) {
    *builder = (struct builder){.diag = diag, .started = processor_seconds()};
    builder_string(builder, span_of(""));
    add_node(builder, (struct node){.kind = NODE_DOCUMENT});
}

uint32_t builder_string(struct builder *builder, struct span text) {
    uint32_t offset = (uint32_t)builder->strings.size;
    if (offset + text.length > MAX_PAGE_STRING_BYTES)
        builder_fail_limit(builder, PAGE_LIMIT_STRINGS);
    append(builder, &builder->strings, text.start, text.length);
    append(builder, &builder->strings, "", 1);
    return offset;
}

static struct node node_with_value(struct builder *builder, enum node_kind kind,
                                   struct span value) {
    return (struct node){.kind = (uint8_t)kind,
                         .value = builder_string(builder, value),
                         .length = (uint32_t)value.length};
}

void builder_open(struct builder *builder, struct node_name name, bool is_html) {
    if (builder->depth == MAX_PAGE_DEPTH)
        builder_fail_limit(builder, PAGE_LIMIT_DEPTH);
    struct node element = {.kind = NODE_ELEMENT,
                           .is_html = is_html,
                           .name = name,
                           .value = (uint32_t)builder->text.size};
    if (!add_child(builder, element))
        return;
    builder->open = builder->last;
    builder->last = 0;
    builder->depth++;
}

void builder_attribute(struct builder *builder, struct node_name name, struct span value) {
    struct node attribute = node_with_value(builder, NODE_ATTRIBUTE, value);
    attribute.name = name;
    if (!add_node(builder, attribute))
        return;
    struct node *element = node_at(builder, builder->open);
    element->attribute_count++;
    if (element->attribute_count > MAX_ELEMENT_ATTRIBUTES)
        builder_fail_limit(builder, PAGE_LIMIT_ATTRIBUTES);
}

void builder_text(struct builder *builder, struct span text) {
    if (builder->failed || text.length == 0)
        return;
    if (node_at(builder, builder->last)->kind != NODE_TEXT)
        add_child(builder, (struct node){.kind = NODE_TEXT, .value = (uint32_t)builder->text.size});
    append(builder, &builder->text, text.start, text.length);
    if (!builder->failed)
        node_at(builder, builder->last)->length += (uint32_t)text.length;
}

void builder_comment(struct builder *builder, struct span text) {
    add_child(builder, node_with_value(builder, NODE_COMMENT, text));
}

void builder_instruction(struct builder *builder, struct span target, struct span text) {
    struct node instruction = node_with_value(builder, NODE_INSTRUCTION, text);
    instruction.name.qualified = builder_string(builder, target);
    instruction.name.local = instruction.name.qualified;
    add_child(builder, instruction);
}

void builder_close(struct builder *builder) {
    if (builder->failed)
        return;
    struct node *element = node_at(builder, builder->open);
    element->end = node_count(builder);
    element->length = (uint32_t)builder->text.size - element->value;
    builder->last = builder->open;
    builder->open = element->parent;
    builder->depth--;
}

/* Takes the next part of a dom's block. */
static char *copy_into(char **rest, const struct buffer *buffer) {
    char *start = *rest;
    if (buffer->size)
        memcpy(start, buffer->data, buffer->size);
    start[buffer->size] = '\0';
    *rest += buffer->size + 1;
    return start;
}

/* One exact block, since a cache of buffers that grew piecemeal leaves the heap full of holes. */
struct dom *builder_finish(struct builder *builder) {
    builder_close(builder); /* the document */
    size_t size =
        sizeof(struct dom) + builder->nodes.size + builder->text.size + builder->strings.size + 3;
    struct dom *dom = builder->failed ? NULL : malloc(size);
    if (dom) {
        char *rest = (char *)(dom + 1);
        *dom = (struct dom){
            .count = node_count(builder), .size = size, .has_quirks = builder->has_quirks};
        dom->nodes = (void *)copy_into(&rest, &builder->nodes);
        dom->text = copy_into(&rest, &builder->text);
        dom->strings = copy_into(&rest, &builder->strings);
    } else {
        builder_fail_memory(builder);
    }
    buffer_free(&builder->nodes);
    buffer_free(&builder->text);
    buffer_free(&builder->strings);
    return dom;
}
