#include "server/http/routes.h"

#include "server/http/handlers.h"

/* Searched in order, so the busiest come first. */
const struct route route_table[] = {
    {"GET", "/api/mssql/v3/tasks/{id}/download-status", handler_get_status, AREA_SERVICE,
     QUICK | POLL | PREFERS_XML | API_V3},
    {"GET", "/api/v3/tasks/{id}/download-status", handler_get_status, AREA_SERVICE,
     QUICK | POLL | API_V3},
    {"GET", "/api/mssql/v2/tasks/{id}/info", handler_get_status, AREA_SERVICE,
     QUICK | POLL | PREFERS_XML},
    {"GET", "/api/v2/tasks/{id}/info", handler_get_status, AREA_SERVICE, QUICK | POLL},
    {"GET", "/api/v1/tasks/{id}/info", handler_get_status, AREA_SERVICE, QUICK | POLL},
    {"POST", "/api/mssql/v3/jobs/{name}/start", handler_start_job, AREA_SERVICE,
     PREFERS_XML | API_V3},
    {"POST", "/api/v3/jobs/{name}/start", handler_start_job, AREA_SERVICE, API_V3},
    {"POST", "/api/mssql/v2/jobs/{name}/start", handler_start_job, AREA_SERVICE, PREFERS_XML},
    {"POST", "/api/v2/jobs/{name}/start", handler_start_job, AREA_SERVICE, 0},
    {"POST", "/api/v1/jobs/start", handler_start_job, AREA_SERVICE, 0},
    {"POST", "/api/mssql/v3/tasks/{id}/crawl", handler_crawl, AREA_SERVICE, PREFERS_XML | DEFERS},
    {"POST", "/api/mssql/v3/tasks/{id}/scrape", handler_scrape_named, AREA_SERVICE,
     PREFERS_XML | DEFERS},
    {"GET", "/api/mssql/v3/tasks/{id}/crawl", handler_crawl, AREA_SERVICE, PREFERS_XML | DEFERS},
    {"GET", "/api/mssql/v3/tasks/{id}/scrape", handler_scrape_named, AREA_SERVICE,
     PREFERS_XML | DEFERS},
    {"POST", "/api/v3/tasks/{id}/crawl", handler_crawl, AREA_SERVICE, DEFERS},
    {"POST", "/api/v3/tasks/{id}/scrape", handler_scrape_named, AREA_SERVICE, DEFERS},
    {"GET", "/api/v3/tasks/{id}/crawl", handler_crawl, AREA_SERVICE, DEFERS},
    {"GET", "/api/v3/tasks/{id}/scrape", handler_scrape_named, AREA_SERVICE, DEFERS},
    {"GET", "/api/mssql/v2/tasks/{id}/crawl", handler_crawl, AREA_SERVICE, PREFERS_XML},
    {"GET", "/api/mssql/v2/tasks/{id}/scrape", handler_scrape, AREA_SERVICE, PREFERS_XML},
    {"GET", "/api/mssql/v2/tasks/{id}/scrape-multiple", handler_scrape_named, AREA_SERVICE,
     PREFERS_XML},
    {"GET", "/api/v2/tasks/{id}/crawl", handler_crawl, AREA_SERVICE, DEFERS},
    {"GET", "/api/v2/tasks/{id}/scrape", handler_scrape, AREA_SERVICE, DEFERS},
    {"GET", "/api/v2/tasks/{id}/scrape-multiple", handler_scrape_named, AREA_SERVICE, DEFERS},
    {"GET", "/api/v1/tasks/{id}/crawl", handler_crawl, AREA_SERVICE, 0},
    {"GET", "/api/v1/tasks/{id}/scrape", handler_scrape, AREA_SERVICE, 0},
    {"GET", "/api/v1/tasks/{id}/scrape-multiple", handler_scrape_named, AREA_SERVICE, 0},

    {"GET", "/smoothcrawler/node/{name}/task", handler_get_node, AREA_SERVICE, 0},
    {"PUT", "/smoothcrawler/node/{name}/task", handler_put_node, AREA_SERVICE, 0},

    {"GET", "/api/mssql/v3/status/ready", handler_get_ready, AREA_PROBE, QUICK},
    {"GET", "/api/mssql/v2/status/ready", handler_get_ready, AREA_PROBE, QUICK},
    {"GET", "/ready", handler_get_ready, AREA_PROBE, QUICK},
    {"GET", "/health", handler_get_ready, AREA_PROBE, QUICK | UNJOURNALLED},

    {"POST", "/_mock/tasks", handler_post_tasks, AREA_CONTROL, SCOPED},
    {"GET", "/_mock/tasks", handler_get_list, AREA_CONTROL, 0},
    {"GET", "/_mock/tasks/{id}", handler_get_task, AREA_CONTROL, 0},
    {"PUT", "/_mock/tasks/{id}", handler_put_task, AREA_CONTROL, SCOPED},
    {"DELETE", "/_mock/tasks/{id}", handler_delete_fixture, AREA_CONTROL, SCOPED},
    {"GET", "/_mock/matches", handler_get_list, AREA_CONTROL, 0},
    {"GET", "/_mock/matches/{id}", handler_get_fixture, AREA_CONTROL, URL_AS_ID},
    {"DELETE", "/_mock/matches/{id}", handler_delete_fixture, AREA_CONTROL, SCOPED | URL_AS_ID},
    {"GET", "/_mock/pages", handler_get_list, AREA_CONTROL, 0},
    {"GET", "/_mock/pages/{id}", handler_get_fixture, AREA_CONTROL, URL_AS_ID},
    {"DELETE", "/_mock/pages/{id}", handler_delete_fixture, AREA_CONTROL, SCOPED | URL_AS_ID},
    {"GET", "/_mock/routes", handler_get_list, AREA_CONTROL, 0},
    {"GET", "/_mock/routes/{id}", handler_get_fixture, AREA_CONTROL, 0},
    {"DELETE", "/_mock/routes/{id}", handler_delete_fixture, AREA_CONTROL, SCOPED},
    {"POST", "/_mock/reload", handler_post_reload, AREA_CONTROL, SERVER_WIDE},
    {"GET", "/_mock/jobs", handler_get_jobs, AREA_CONTROL, 0},
    {"GET", "/_mock/jobs/{name}", handler_get_job, AREA_CONTROL, 0},
    {"POST", "/_mock/reset", handler_post_reset, AREA_CONTROL, 0},
    {"GET", "/_mock/clock", handler_get_clock, AREA_CONTROL, QUICK},
    {"POST", "/_mock/clock", handler_post_clock, AREA_CONTROL, 0},
    {"GET", "/_mock/requests", handler_get_requests, AREA_CONTROL, 0},
    {"GET", "/_mock/report", handler_get_report, AREA_CONTROL, 0},
    {"GET", "/_mock/tenants", handler_get_tenants, AREA_CONTROL, 0},
    {"DELETE", "/_mock/tenants", handler_delete_tenants, AREA_CONTROL, SERVER_WIDE},
    {"GET", "/_mock/crawlers", handler_get_crawlers, AREA_CONTROL, 0},
    {"POST", "/_mock/crawlers/{name}/die", handler_post_die, AREA_CONTROL, 0},
    {"POST", "/_mock/crawlers/{name}/takeover", handler_post_takeover, AREA_CONTROL, 0},

    {"GET", "/_mock/inspect/tenants", handler_inspect_tenants, AREA_CONTROL, SERVER_WIDE},
    {"GET", "/_mock/inspect/report", handler_inspect_report, AREA_CONTROL, 0},
    {"GET", "/_mock/inspect/tasks", handler_inspect_tasks, AREA_CONTROL, 0},
    {"GET", "/_mock/inspect/task", handler_inspect_task, AREA_CONTROL, 0},
    {"GET", "/_mock/inspect/selector", handler_inspect_selector, AREA_CONTROL, 0},
    {"GET", "/_mock/inspect/job", handler_inspect_job, AREA_CONTROL, 0},

    {"GET", "/", handler_get_root, AREA_PAGE, QUICK},
    {"GET", "/_mock", handler_get_file, AREA_PAGE, QUICK},
    {"GET", "/_mock/assets/{name}", handler_get_file, AREA_PAGE, QUICK},
    {"GET", "/_mock/openapi.json", handler_get_file, AREA_PAGE, QUICK},
    {"GET", "/_mock/fixture.schema.json", handler_get_file, AREA_PAGE, QUICK},
};
const size_t route_count = COUNT_OF(route_table);

enum scripted_route route_script_name(const struct route *route) {
    static const struct {
        handler *handle;
        enum scripted_route name;
    } names[] = {{handler_get_status, ROUTE_STATUS},   {handler_start_job, ROUTE_START},
                 {handler_crawl, ROUTE_CRAWL},         {handler_scrape, ROUTE_SCRAPE},
                 {handler_scrape_named, ROUTE_SCRAPE}, {handler_get_ready, ROUTE_READY}};
    for (size_t i = 0; route && i < COUNT_OF(names); i++)
        if (names[i].handle == route->handle && !(route->traits & UNJOURNALLED))
            return names[i].name;
    return ROUTE_COUNT;
}

bool route_fits(const struct route *route, struct span path, struct span *parameter) {
    const char *pattern = route->pattern;
    size_t at = 0;
    while (at < path.length && pattern[at] != '{' && ascii_lower(path.start[at]) == pattern[at])
        at++;
    *parameter = (struct span){0};
    if (pattern[at] != '{')
        return at == path.length && !pattern[at];
    const char *suffix = strchr(pattern + at, '}') + 1;
    size_t fixed = at + strlen(suffix);
    if (path.length <= fixed || !span_ends_with(path, suffix))
        return false;
    *parameter = (struct span){path.start + at, path.length - fixed};
    return true;
}

/* A base URL that ends in a slash is often joined to a path that starts with one. */
static struct span without_doubled_slash(struct span path) {
    while (span_starts_with(path, "//"))
        path = span_from(path, 1);
    return path;
}

struct span route_strip_tenant(struct span path, struct span *tenant) {
    path = without_doubled_slash(path);
    *tenant = (struct span){0};
    if (span_starts_with(path, "/t/")) {
        struct span rest = span_from(path, strlen("/t/"));
        span_split(&rest, '/', tenant);
        path = without_doubled_slash(span_from(path, strlen("/t/") + tenant->length));
    }
    if (path.length > 1 && path.start[path.length - 1] == '/')
        path.length--;
    return path.length ? path : span_of("/");
}
