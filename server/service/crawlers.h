/* A tenant's SmoothCrawler crawlers and their nodes. A submitted document is stored; how far its
 * Runner has come is not. Every call needs the turn. */
#ifndef SERVER_SERVICE_CRAWLERS_H
#define SERVER_SERVICE_CRAWLERS_H

#include "contract/fields.h"
#include "server/service/service.h"
#include "util/json/emit.h"

struct crawler_summary {
    const char *name, *group, *status; /* it may have no group */
    size_t items;                      /* of its latest batch */
    int64_t success_count, fail_count, writes;
    bool is_dead;
    /* NULL unless it runs on ZooKeeper. It may have no problem. */
    const char *node, *connection, *problem;
};

/* Of struct crawler_summary, in load order. */
bool service_list_crawlers(struct list *out, const struct call *call);
/* Its Runner makes no more writes. That is not stored. */
bool service_kill_crawler(struct crawler_summary *out, const struct call *call, const char *name);

/* Writes the node's document; if `may_move`, after the next write of a Runner that is not
 * on ZooKeeper. */
bool service_get_node(struct emitter *out, const struct call *call, const char *name,
                      bool may_move);
bool service_put_node(const struct call *call, const char *name, const json_t *document);
/* Stops the Runner where it is, and gives its batch to the node `by`; or changes nothing. */
bool service_take_over(const struct call *call, const char *name, const char *by);

#endif
