/* The table of routes, their handlers, and finding a path in the table. */
#ifndef SERVER_HTTP_ROUTES_H
#define SERVER_HTTP_ROUTES_H

#include "server/http/request.h"

enum route_trait {
    PREFERS_XML = 1, /* when Accept has no preference */
    API_V3 = 2,      /* a status has its Url, and a start is answered with ids */
    DEFERS = 4,      /* a crawl or a scrape of an unfinished task gets 202 */
    NAMED = 8,       /* a scrape has several selectors, each with a name */
    QUICK = 16,      /* its handler runs on the HTTP thread; all others run in the tenant's turn */
    UNJOURNALLED = 32,
    SERVER_WIDE = 64, /* its handler runs in the turn of ALL_TENANTS */
    SCOPED = 128,     /* the same, with ?scope=base */
    COUNTS_ALL = 256, /* the same, with ?counts=true */
    URL_AS_ID = 512   /* so a trailing slash is part of an id that has others */
};

struct route {
    const char *method;
    /* At most one {parameter}. It may span slashes, as the vendor's client does not escape ids. */
    const char *pattern;
    handler *handle;
    enum area area;
    unsigned traits;
    enum operation_kind operation;
};

extern const struct route route_table[];
extern const size_t route_count;

/* Of a route under /_mock/tasks, /_mock/matches and the like: that kind of fixture. */
static inline enum fixture_kind route_kind(const struct route *route) {
    struct span name = span_from(span_of(route->pattern), strlen("/_mock/"));
    enum fixture_kind kind = 0;
    while (kind + 1 < KIND_COUNT && !span_starts_with(name, fixture_kind_plurals[kind]))
        kind++;
    return kind;
}

/* Whether the path fits, in any case. If so, *parameter is still escaped, or has a NULL start. */
bool route_fits(const struct route *route, struct span path, struct span *parameter);

/* Takes any /t/{tenant} off the path, into *tenant, and slashes that are doubled or trailing. */
struct span route_strip_tenant(struct span path, struct span *tenant);

/* The handlers, by the file under handlers/ that holds them. */

/* operations.c */
handler handler_perform, handler_get_health;
/* jobs.c */
handler handler_get_jobs, handler_get_job, handler_inspect_job, handler_inspect_selector;
/* fixtures.c */
handler handler_get_list, handler_get_task, handler_get_fixture, handler_post_tasks,
    handler_put_task, handler_delete_fixture, handler_post_reload, handler_post_folder,
    handler_inspect_fixture, handler_get_fixtures;
/* tenants.c */
handler handler_post_reset, handler_get_clock, handler_post_clock, handler_get_requests,
    handler_get_report, handler_get_tenants, handler_delete_tenants;
/* failures.c */
handler handler_post_failure;
/* crawlers.c */
handler handler_get_node, handler_put_node, handler_post_takeover, handler_get_crawlers,
    handler_post_die;
/* files.c */
handler handler_get_file, handler_get_root;

#endif
