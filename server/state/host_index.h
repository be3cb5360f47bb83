/* Which hosts have pages. A host's pages form a ring, of which one is in the map, so nothing here
 * can fail. */
#ifndef SERVER_STATE_HOST_INDEX_H
#define SERVER_STATE_HOST_INDEX_H

#include "util/map.h"

/* Set link.key to the host; the rest is the index's own. */
struct hosted_page {
    struct map_link link;
    struct hosted_page *previous, *next;
};

void host_index_add(struct map *hosts, struct hosted_page *page);
void host_index_remove(struct map *hosts, struct hosted_page *page);

#endif
