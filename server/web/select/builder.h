/* Makes a dom from nodes that come in document order, and enforces the limits on a page.
 * The first error is reported and sticks: after it the calls add nothing. */
#ifndef SERVER_WEB_SELECT_BUILDER_H
#define SERVER_WEB_SELECT_BUILDER_H

#include "server/web/select/tree.h"
#include "util/diagnostics.h"

struct builder {
    struct buffer nodes, text, strings;
    node_id open; /* the element that takes new nodes */
    node_id last; /* its latest child */
    size_t depth;
    bool has_quirks;
    double started; /* by this thread's processor time */
    bool failed;
    struct diagnostics *diag;
};

enum page_limit {
    PAGE_LIMIT_DEPTH,
    PAGE_LIMIT_NODES,
    PAGE_LIMIT_ATTRIBUTES,
    PAGE_LIMIT_STRINGS,
    PAGE_LIMIT_MEMORY,
    PAGE_LIMIT_TIME
};

void builder_start(struct builder *builder, struct diagnostics *diag);
/* Ends the builder in any case. NULL if it has failed. */
struct dom *builder_finish(struct builder *builder);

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

/* Fails the builder if parsing has taken too long for so many bytes. It makes a system call. */
void builder_check_time(struct builder *builder, size_t bytes_done);
void builder_fail_limit(struct builder *builder, enum page_limit limit);
void builder_fail_memory(struct builder *builder);

#endif
