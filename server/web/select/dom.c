#include "server/web/select/dom.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A larger dom is mapped, since malloc may never give its memory back to the system. */
#define LARGEST_ON_HEAP (MIB / 8)

static void *allocate(size_t size) {
    if (size <= LARGEST_ON_HEAP)
        return malloc(size);
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    madvise(block, size, MADV_DONTFORK); /* so that no parser's process keeps a copy */
    return block;
}

struct dom *dom_new(struct dom_shape shape, bool is_xml) {
    size_t nodes_size = shape.node_count * sizeof(struct dom_node);
    size_t size = sizeof(struct dom) + nodes_size + shape.text_size + 1 + shape.strings_size + 1;
    struct dom *dom = allocate(size);
    if (!dom)
        return NULL;
    char *text = (char *)(dom + 1) + nodes_size;
    *dom = (struct dom){.nodes = (void *)(dom + 1),
                        .count = shape.node_count,
                        .text = text,
                        .strings = text + shape.text_size + 1,
                        .size = size,
                        .is_xml = is_xml,
                        .has_quirks = shape.has_quirks};
    dom->text[shape.text_size] = '\0';
    dom->strings[shape.strings_size] = '\0';
    return dom;
}

void dom_free(struct dom *dom) {
    if (dom && dom->size > LARGEST_ON_HEAP)
        munmap(dom, dom->size);
    else
        free(dom);
}

static bool has_sound_offsets(const struct dom *dom, const struct dom_node *node) {
    size_t text_size = (size_t)(dom->strings - dom->text);
    size_t strings_size = (size_t)((const char *)dom + dom->size - dom->strings);
    return node->name.qualified < strings_size && node->name.local < strings_size &&
           node->name.uri < strings_size &&
           (size_t)node->value + node->length < (dom_has_text(node) ? text_size : strings_size);
}

/* `open` is the element that the node must be in, and `last` that element's latest child. */
static bool has_sound_links(const struct dom *dom, node_id id, node_id open, node_id last) {
    const struct dom_node *node = &dom->nodes[id];
    bool is_attribute = id < dom_content_start(dom, open);
    if (node->kind == NODE_DOCUMENT || node->kind > NODE_INSTRUCTION ||
        (node->kind == NODE_ATTRIBUTE) != is_attribute || node->parent != open ||
        node->previous != last)
        return false;
    if (node->kind != NODE_ELEMENT)
        return node->end == id + 1 && node->attribute_count == 0 && !node->is_html;
    return node->end >= dom_content_start(dom, id) && node->end <= dom->nodes[open].end;
}

static bool is_sound(const struct dom *dom) {
    const struct dom_node *root = dom->nodes;
    if (dom->count == 0 || root->kind != NODE_DOCUMENT || root->end != dom->count || root->parent ||
        root->previous || root->attribute_count || root->is_html || !has_sound_offsets(dom, root))
        return false;
    node_id open = 0, last = 0;
    size_t depth = 0;
    for (node_id id = 1; id < dom->count; id++) {
        for (; id == dom->nodes[open].end; depth--) {
            last = open;
            open = dom->nodes[open].parent;
        }
        if (!has_sound_links(dom, id, open, last) || !has_sound_offsets(dom, &dom->nodes[id]))
            return false;
        if (dom_is_element(dom, id)) {
            open = id;
            last = 0;
            if (++depth > MAX_PAGE_DEPTH)
                return false;
        } else if (dom->nodes[id].kind != NODE_ATTRIBUTE) {
            last = id;
        }
    }
    return true;
}

bool dom_finish(struct dom *dom) {
    if (!is_sound(dom))
        return false;
    for (node_id id = dom_first_child(dom, 0); id && dom->is_xml; id = dom_next_sibling(dom, id))
        dom->is_xhtml |= dom_is_html(dom, id, "html");
    for (node_id id = 1; id < dom->count && !dom->base; id++)
        if (dom_is_html(dom, id, "base"))
            dom->base = dom_attribute(dom, id, "href").start;
    return true;
}
