/* Gumbo's allocator is the only hook that it has. It calls it for every tag, so from there we look
 * at the nodes that it has made since, and jump out when a limit is passed. */
#include "server/web/select/html/guard.h"

#include "server/web/select/html/repairs.h"
#include "server/web/select/select_limits.h"

#include <setjmp.h>

enum {
    WATCHED_NODES = 6, /* up to three more blocks of its size come before a node has its parent */
    ALLOCATIONS_PER_TIME_CHECK = 256,
    LARGE_ALLOCATION = 65536 /* a long text grows by doubling, so it makes few allocations */
};

struct guard {
    struct span page;
    struct arena *arena;
    struct builder *builder;
    jmp_buf escape;
    size_t bytes, allocations;
    size_t bytes_done; /* of the page */
    size_t nodes;
    size_t attributes; /* since the latest node */
    /* The latest blocks of a node's size, until they turn out to be nodes with a parent. */
    GumboNode *watched[WATCHED_NODES];
    size_t next_watched;
};

static size_t depth_of(const GumboNode *node) {
    size_t depth = 0;
    for (; node->parent; node = node->parent)
        depth++;
    return depth;
}

static void inspect_node(struct guard *guard, GumboNode *node) {
    repair_new_node(node, guard->page);
    if (node->type == GUMBO_NODE_COMMENT)
        return;
    if (node->v.element.start_pos.offset > guard->bytes_done)
        guard->bytes_done = node->v.element.start_pos.offset;
    if (depth_of(node) > MAX_PAGE_DEPTH)
        builder_fail_limit(guard->builder, PAGE_LIMIT_DEPTH);
}

/* A string or an array of pointers may have a node's size too, but cannot start with the bytes of
 * these three types: a string has no NUL within it, and pointers are multiples of 8. */
static bool is_placed_element_or_comment(const GumboNode *block) {
    unsigned type;
    memcpy(&type, &block->type, sizeof type);
    bool is_element = type == GUMBO_NODE_ELEMENT || type == GUMBO_NODE_TEMPLATE;
    return (is_element || type == GUMBO_NODE_COMMENT) && block->parent;
}

static void inspect_watched(struct guard *guard) {
    for (size_t i = 0; i < WATCHED_NODES; i++) {
        if (guard->watched[i] && is_placed_element_or_comment(guard->watched[i])) {
            inspect_node(guard, guard->watched[i]);
            guard->watched[i] = NULL;
        }
    }
}

/* Counting by size is rough, so these two allow some more. The builder counts exactly, later. */
static void count_by_size(struct guard *guard, size_t size) {
    if (size == sizeof(GumboNode)) {
        guard->nodes++;
        guard->attributes = 0;
    }
    if (size == sizeof(GumboAttribute))
        guard->attributes++;
    if (guard->nodes > MAX_PAGE_NODES + MAX_PAGE_NODES / 16)
        builder_fail_limit(guard->builder, PAGE_LIMIT_NODES);
    if (guard->attributes > 2 * MAX_ELEMENT_ATTRIBUTES)
        builder_fail_limit(guard->builder, PAGE_LIMIT_ATTRIBUTES);
}

static void check_cost(struct guard *guard, size_t size) {
    guard->bytes += (size + 7) / 8 * 8; /* as the arena rounds it */
    if (guard->bytes > MAX_HTML_PARSER_BYTES)
        builder_fail_limit(guard->builder, PAGE_LIMIT_MEMORY);
    guard->allocations++;
    if (guard->allocations % ALLOCATIONS_PER_TIME_CHECK == 0 || size >= LARGE_ALLOCATION)
        builder_check_time(guard->builder, guard->bytes_done);
}

static void *allocate(void *context, size_t size) {
    struct guard *guard = context;
    inspect_watched(guard);
    count_by_size(guard, size);
    check_cost(guard, size);
    void *block = guard->builder->failed ? NULL : arena_alloc(guard->arena, size);
    if (!block) {
        builder_fail_memory(guard->builder);
        longjmp(guard->escape, 1);
    }
    if (size == sizeof(GumboNode)) {
        guard->watched[guard->next_watched] = block;
        guard->next_watched = (guard->next_watched + 1) % WATCHED_NODES;
    }
    return block;
}

static void leave_in_arena(void *context, void *block) { (void)context, (void)block; }

const GumboNode *guard_parse(struct arena *arena, struct span text, struct builder *builder) {
    struct guard guard = {.page = text, .arena = arena, .builder = builder};
    GumboOptions options = kGumboDefaultOptions;
    options.allocator = allocate;
    options.deallocator = leave_in_arena;
    options.userdata = &guard;
    options.max_errors = 0; /* each error would hold a copy of the stack of open elements */
    if (setjmp(guard.escape))
        return NULL;
    return gumbo_parse_with_options(&options, text.start, text.length)->document;
}
