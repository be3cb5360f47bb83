#include "server/web/parse/builder.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#define GROWTH_BYTES (MIB / 4)

/* Addresses cost nothing until they are made writable. */
static bool reserve(struct block *block, size_t capacity) {
    *block = (struct block){mmap(NULL, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                            .capacity = capacity};
    return block->start != MAP_FAILED;
}

bool builder_init(struct builder *builder, size_t memory_limit) {
    builder->memory_left = memory_limit;
    return reserve(&builder->scratch, memory_limit) && reserve(&builder->nodes, memory_limit / 4) &&
           reserve(&builder->text, memory_limit / 4) &&
           reserve(&builder->strings, memory_limit / 4);
}

/* The next `size` bytes of the block, or NULL. */
static char *try_to_take(struct builder *builder, struct block *block, size_t size) {
    if (size > block->capacity - block->size)
        return NULL;
    if (block->size + size > block->writable) {
        size_t lacking = block->size + size - block->writable;
        size_t more = (lacking + GROWTH_BYTES - 1) / GROWTH_BYTES * GROWTH_BYTES;
        if (more > builder->memory_left ||
            mprotect(block->start + block->writable, more, PROT_READ | PROT_WRITE) != 0)
            return NULL;
        builder->memory_left -= more;
        block->writable += more;
    }
    block->size += size;
    return block->start + block->size - size;
}

static char *take(struct builder *builder, struct block *block, size_t size) {
    char *room = try_to_take(builder, block, size);
    if (room)
        return room;
    builder->result.outcome = PARSE_OUT_OF_MEMORY;
    longjmp(builder->escape, 1);
}

static void append(struct builder *builder, struct block *block, struct span text) {
    memcpy(take(builder, block, text.length), text.start, text.length);
}

void *builder_alloc(struct builder *builder, size_t size) {
    size_t padding = -builder->scratch.size % sizeof(void *);
    return take(builder, &builder->scratch, padding + size) + padding;
}

void builder_append_scratch(struct builder *builder, struct span text) {
    append(builder, &builder->scratch, text);
}

void builder_refuse(struct builder *builder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(builder->result.refusal, sizeof builder->result.refusal, format, arguments);
    va_end(arguments);
    builder->result.outcome = PARSE_REFUSED;
    longjmp(builder->escape, 1);
}

void builder_check_depth(struct builder *builder, size_t depth) {
    if (depth > MAX_PAGE_DEPTH)
        builder_refuse(builder, "the page's elements nest deeper than the limit of %d levels",
                       MAX_PAGE_DEPTH);
}

void builder_check_attributes(struct builder *builder, size_t count) {
    if (count > MAX_ELEMENT_ATTRIBUTES)
        builder_refuse(builder, "an element of the page has more than the limit of %d attributes",
                       MAX_ELEMENT_ATTRIBUTES);
}

static struct dom_node *node_at(const struct builder *builder, node_id id) {
    return (struct dom_node *)(void *)builder->nodes.start + id;
}

static node_id node_count(const struct builder *builder) {
    return (node_id)(builder->nodes.size / sizeof(struct dom_node));
}

static void add_node(struct builder *builder, struct dom_node node) {
    if (node_count(builder) > MAX_PAGE_NODES)
        builder_refuse(builder, "the page has more than the limit of %d nodes", MAX_PAGE_NODES);
    node.parent = builder->open;
    node.end = node_count(builder) + 1;
    memcpy(take(builder, &builder->nodes, sizeof node), &node, sizeof node);
}

static void add_child(struct builder *builder, struct dom_node node) {
    node.previous = builder->last;
    builder->last = node_count(builder);
    add_node(builder, node);
}

uint32_t builder_string(struct builder *builder, struct span text) {
    uint32_t offset = (uint32_t)builder->strings.size;
    if (offset + text.length > MAX_PAGE_STRING_BYTES)
        builder_refuse(builder,
                       "the page's names and attributes come to more than the limit of %zu MiB",
                       MAX_PAGE_STRING_BYTES / MIB);
    append(builder, &builder->strings, text);
    *take(builder, &builder->strings, 1) = '\0';
    return offset;
}

static struct dom_node node_with_value(struct builder *builder, enum node_kind kind,
                                       struct span value) {
    return (struct dom_node){.kind = (uint8_t)kind,
                             .value = builder_string(builder, value),
                             .length = (uint32_t)value.length};
}

void builder_open(struct builder *builder, struct node_name name, bool is_html) {
    builder->depth++;
    builder_check_depth(builder, builder->depth);
    add_child(builder, (struct dom_node){.kind = NODE_ELEMENT,
                                         .is_html = is_html,
                                         .name = name,
                                         .value = (uint32_t)builder->text.size});
    builder->open = builder->last;
    builder->last = 0;
}

void builder_attribute(struct builder *builder, struct node_name name, struct span value) {
    struct dom_node attribute = node_with_value(builder, NODE_ATTRIBUTE, value);
    attribute.name = name;
    add_node(builder, attribute);
    struct dom_node *element = node_at(builder, builder->open);
    element->attribute_count++;
    builder_check_attributes(builder, element->attribute_count);
}

void builder_text(struct builder *builder, struct span text) {
    if (text.length == 0)
        return;
    if (node_at(builder, builder->last)->kind != NODE_TEXT)
        add_child(builder,
                  (struct dom_node){.kind = NODE_TEXT, .value = (uint32_t)builder->text.size});
    append(builder, &builder->text, text);
    node_at(builder, builder->last)->length += (uint32_t)text.length;
}

void builder_comment(struct builder *builder, struct span text) {
    add_child(builder, node_with_value(builder, NODE_COMMENT, text));
}

void builder_instruction(struct builder *builder, struct span target, struct span text) {
    struct dom_node instruction = node_with_value(builder, NODE_INSTRUCTION, text);
    instruction.name.qualified = builder_string(builder, target);
    instruction.name.local = instruction.name.qualified;
    add_child(builder, instruction);
}

void builder_close(struct builder *builder) {
    struct dom_node *element = node_at(builder, builder->open);
    element->end = node_count(builder);
    element->length = (uint32_t)builder->text.size - element->value;
    builder->last = builder->open;
    builder->open = element->parent;
    builder->depth--;
}

char *builder_begin_page(struct builder *builder, size_t size) {
    builder->scratch.size = builder->nodes.size = builder->text.size = builder->strings.size = 0;
    builder->open = builder->last = 0;
    builder->depth = 0;
    builder->result = (struct parse_result){.outcome = PARSE_DONE};
    return try_to_take(builder, &builder->scratch, size);
}

void builder_run(struct builder *builder, page_reader *read, struct span page) {
    if (setjmp(builder->escape))
        return;
    builder_string(builder, span_of(""));
    add_node(builder, (struct dom_node){.kind = NODE_DOCUMENT});
    read(builder, page);
    builder_close(builder);
    struct dom_shape *shape = &builder->result.shape;
    shape->node_count = node_count(builder);
    shape->text_size = (uint32_t)builder->text.size;
    shape->strings_size = (uint32_t)builder->strings.size;
}
