/* How each crawler of a tenant is doing, and its death. Every call needs the turn. */
#ifndef SERVER_SERVICE_CRAWLERS_H
#define SERVER_SERVICE_CRAWLERS_H

#include "contract/fields.h"
#include "server/service/service.h"

struct crawler_summary {
    const char *name, *group, *status; /* it may have no group */
    size_t items;                      /* of its latest batch */
    int64_t success_count, fail_count, writes;
    bool is_dead;
    /* NULL unless it plays on ZooKeeper. It may have no problem. */
    const char *node, *connection, *problem;
};

/* Of struct crawler_summary, in load order. */
bool service_list_crawlers(struct list *out, const struct call *call);
/* Its Runner makes no more writes. That is not stored. */
bool service_kill_crawler(struct crawler_summary *out, const struct call *call, const char *name);

#endif
