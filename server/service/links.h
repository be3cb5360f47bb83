/* The second half of a crawl: what a selector found on a page becomes tasks of that page's job. For
 * this folder only. */
#ifndef SERVER_SERVICE_LINKS_H
#define SERVER_SERVICE_LINKS_H

#include "server/service/service_internal.h"

struct links {
    const struct task *parent;
    const wds_status *status; /* the parent's */
    const char *base;         /* the page's <base href>, or NULL */
    wds_string_list values;
    bool makes_tasks; /* else they are only named */
};

/* In the turn. Lists the tasks as wds_download_task, each once, and makes those that are new. */
bool links_follow(struct list *tasks, const struct call *call, const struct links *links);

#endif
