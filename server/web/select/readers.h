/* Each of these feeds a page's nodes to a builder, and leaves it failed after an error. */
#ifndef SERVER_WEB_SELECT_READERS_H
#define SERVER_WEB_SELECT_READERS_H

#include "server/web/select/builder.h"

void html_read_page(struct builder *builder, struct span text);
void xml_read_page(struct builder *builder, struct span text);

#endif
