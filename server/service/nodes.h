/* Each tenant's SmoothCrawler nodes. A submitted document is stored; how far its Runner has come is
 * not. Every call needs the turn. */
#ifndef SERVER_SERVICE_NODES_H
#define SERVER_SERVICE_NODES_H

#include "server/service/service.h"
#include "util/json/emit.h"

/* Writes the node's document; if `may_move`, after the next write of a Runner that does not
 * play on ZooKeeper. */
bool service_get_node(struct emitter *out, const struct call *call, const char *name,
                      bool may_move);
bool service_put_node(const struct call *call, const char *name, const json_t *document);
/* Stops the Runner where it is, and gives its batch to the node `by`; or changes nothing. */
bool service_take_over(const struct call *call, const char *name, const char *by);

#endif
