/* The names that ZooKeeper and a group's real members can work with. */
#ifndef SERVER_SMOOTHCRAWLER_NAMES_H
#define SERVER_SMOOTHCRAWLER_NAMES_H

#include "util/buffer.h"
#include "util/diagnostics.h"

/* The _ or - before the number that a crawler's name ends in; 0 if it does not end so. */
char names_separator(const char *crawler);

/* Whether the text can be one part of a node's path. */
bool names_check_node(const char *name, struct diagnostics *diag);
bool names_check_crawler(const char *name, struct diagnostics *diag);
/* Whether a group that has `member` can take `crawler` too. */
bool names_check_together(const char *crawler, const char *member, const char *group,
                          struct diagnostics *diag);

/* Adds any text as one part of a path. What a node's name cannot have is percent-encoded, as is
 * the percent sign. */
void names_add_escaped(struct buffer *path, const char *text);

#endif
