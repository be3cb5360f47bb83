/* Makes a dom from nodes that come in document order, and enforces the limits on a page.
 *
 * It runs in a parser's process, where malloc must not be called. So it has memory of its own,
 * which Gumbo and expat use too. A call that fails does not return: it jumps back to builder_run.
 */
#ifndef SERVER_WEB_PARSE_BUILDER_H
#define SERVER_WEB_PARSE_BUILDER_H

#include "server/web/select/dom.h"

#include <setjmp.h>

/* A range of addresses that is filled from its start. */
struct block {
    char *start;
    size_t size, writable, capacity;
};

enum parse_outcome { PARSE_DONE, PARSE_REFUSED, PARSE_OUT_OF_MEMORY };

struct parse_result {
    enum parse_outcome outcome;
    char refusal[256];
    struct dom_shape shape;
};

struct builder {
    struct block scratch, nodes, text, strings;
    size_t memory_left; /* for all four */

    node_id open; /* the element that takes new nodes */
    node_id last; /* its latest child */
    size_t depth;
    struct parse_result result;
    jmp_buf escape;
};

/* Feeds a page's nodes to the builder. */
typedef void page_reader(struct builder *builder, struct span page);
page_reader html_read_page, xml_read_page;
/* What a reference such as "&eacute;" stands for in HTML; itself if it is unknown. */
enum { ENTITY_TEXT_SIZE = 40 };
void html_read_entity(char out[ENTITY_TEXT_SIZE], struct builder *builder, struct span reference);

/* Its memory lasts as long as the process. False if the system has none to give. */
bool builder_init(struct builder *builder, size_t memory_limit);
/* Forgets the last page, and gives room for the text of the next; or NULL. */
char *builder_begin_page(struct builder *builder, size_t size);
/* Sets `result` and, if that is PARSE_DONE, leaves the dom in `nodes`, `text` and `strings`. */
void builder_run(struct builder *builder, page_reader *read, struct span page);

/* The rest is for readers. */

_Noreturn void builder_refuse(struct builder *builder, const char *format, ...) PRINTF_LIKE(2, 3);
void builder_check_depth(struct builder *builder, size_t depth);
void builder_check_attributes(struct builder *builder, size_t count);

/* These two add to `scratch`. Appended texts follow each other with no gap. */
void *builder_alloc(struct builder *builder, size_t size);
void builder_append_scratch(struct builder *builder, struct span text);

/* Stores a name or a namespace, and gives its offset. */
uint32_t builder_string(struct builder *builder, struct span text);
void builder_open(struct builder *builder, struct node_name name, bool is_html);
/* An element's attributes must come before its children. */
void builder_attribute(struct builder *builder, struct node_name name, struct span value);
/* Texts that follow each other become one node. */
void builder_text(struct builder *builder, struct span text);
void builder_comment(struct builder *builder, struct span text);
void builder_instruction(struct builder *builder, struct span target, struct span text);
void builder_close(struct builder *builder);

#endif
