/* A page of a tenant's tasks, in the order of their ids. */
#ifndef SERVER_SERVICE_LISTING_H
#define SERVER_SERVICE_LISTING_H

#include "server/service/polls.h"

struct task_filter {
    const wds_state *state; /* each of these three may be NULL */
    const char *text;       /* part of the Id or the Url, in any case */
    const char *after;
    size_t limit;
};

struct task_page {
    const struct task_view **items;
    size_t count;
    size_t total; /* that pass the filter, on all pages */
    bool has_more;
};

/* The page lasts until the world changes. */
bool list_tasks(struct task_page *out, const struct call *call, const struct task_filter *filter);

#endif
