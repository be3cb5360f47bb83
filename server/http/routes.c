#include "server/http/routes.h"

#define OPERATION(method, pattern, kind, traits)                                                   \
    { method, pattern, handler_perform, AREA_SERVICE, traits, OPERATION_##kind }

/* Searched in order, so the busiest come first. */
const struct route route_table[] = {
    OPERATION("GET", "/api/mssql/v3/tasks/{id}/download-status", STATUS,
              QUICK | PREFERS_XML | API_V3),
    OPERATION("GET", "/api/v3/tasks/{id}/download-status", STATUS, QUICK | API_V3),
    OPERATION("GET", "/api/mssql/v2/tasks/{id}/info", STATUS, QUICK | PREFERS_XML),
    OPERATION("GET", "/api/v2/tasks/{id}/info", STATUS, QUICK),
    OPERATION("GET", "/api/v1/tasks/{id}/info", STATUS, QUICK),
    OPERATION("POST", "/api/mssql/v3/jobs/{name}/start", START, PREFERS_XML | API_V3),
    OPERATION("POST", "/api/v3/jobs/{name}/start", START, API_V3),
    OPERATION("POST", "/api/mssql/v2/jobs/{name}/start", START, PREFERS_XML),
    OPERATION("POST", "/api/v2/jobs/{name}/start", START, 0),
    OPERATION("POST", "/api/v1/jobs/start", START, 0),
    OPERATION("POST", "/api/mssql/v3/tasks/{id}/crawl", CRAWL, PREFERS_XML | DEFERS),
    OPERATION("POST", "/api/mssql/v3/tasks/{id}/scrape", SCRAPE, PREFERS_XML | DEFERS | NAMED),
    OPERATION("GET", "/api/mssql/v3/tasks/{id}/crawl", CRAWL, PREFERS_XML | DEFERS),
    OPERATION("GET", "/api/mssql/v3/tasks/{id}/scrape", SCRAPE, PREFERS_XML | DEFERS | NAMED),
    OPERATION("POST", "/api/v3/tasks/{id}/crawl", CRAWL, DEFERS),
    OPERATION("POST", "/api/v3/tasks/{id}/scrape", SCRAPE, DEFERS | NAMED),
    OPERATION("GET", "/api/v3/tasks/{id}/crawl", CRAWL, DEFERS),
    OPERATION("GET", "/api/v3/tasks/{id}/scrape", SCRAPE, DEFERS | NAMED),
    OPERATION("GET", "/api/mssql/v2/tasks/{id}/crawl", CRAWL, PREFERS_XML),
    OPERATION("GET", "/api/mssql/v2/tasks/{id}/scrape", SCRAPE, PREFERS_XML),
    OPERATION("GET", "/api/mssql/v2/tasks/{id}/scrape-multiple", SCRAPE, PREFERS_XML | NAMED),
    OPERATION("GET", "/api/v2/tasks/{id}/crawl", CRAWL, DEFERS),
    OPERATION("GET", "/api/v2/tasks/{id}/scrape", SCRAPE, DEFERS),
    OPERATION("GET", "/api/v2/tasks/{id}/scrape-multiple", SCRAPE, DEFERS | NAMED),
    OPERATION("GET", "/api/v1/tasks/{id}/crawl", CRAWL, 0),
    OPERATION("GET", "/api/v1/tasks/{id}/scrape", SCRAPE, 0),
    OPERATION("GET", "/api/v1/tasks/{id}/scrape-multiple", SCRAPE, NAMED),

    {"GET", "/smoothcrawler/node/{name}/task", handler_get_node, .area = AREA_SERVICE},
    {"PUT", "/smoothcrawler/node/{name}/task", handler_put_node, .area = AREA_SERVICE},

    {"GET", "/api/mssql/v3/status/ready", handler_perform, AREA_PROBE, QUICK, OPERATION_READY},
    {"GET", "/api/mssql/v2/status/ready", handler_perform, AREA_PROBE, QUICK, OPERATION_READY},
    {"GET", "/ready", handler_perform, AREA_PROBE, QUICK, OPERATION_READY},
    {"GET", "/health", handler_get_health, AREA_PROBE, .traits = QUICK | UNJOURNALLED},

    {"POST", "/_mock/tasks", handler_post_tasks, AREA_CONTROL, .traits = SCOPED},
    {"GET", "/_mock/tasks", handler_get_list, .area = AREA_CONTROL},
    {"GET", "/_mock/tasks/{id}", handler_get_task, .area = AREA_CONTROL},
    {"PUT", "/_mock/tasks/{id}", handler_put_task, AREA_CONTROL, .traits = SCOPED},
    {"DELETE", "/_mock/tasks/{id}", handler_delete_fixture, AREA_CONTROL, .traits = SCOPED},
    {"GET", "/_mock/matches", handler_get_list, .area = AREA_CONTROL},
    {"GET", "/_mock/matches/{id}", handler_get_fixture, AREA_CONTROL, .traits = URL_AS_ID},
    {"DELETE", "/_mock/matches/{id}", handler_delete_fixture, AREA_CONTROL,
     .traits = SCOPED | URL_AS_ID},
    {"GET", "/_mock/pages", handler_get_list, .area = AREA_CONTROL},
    {"GET", "/_mock/pages/{id}", handler_get_fixture, AREA_CONTROL, .traits = URL_AS_ID},
    {"DELETE", "/_mock/pages/{id}", handler_delete_fixture, AREA_CONTROL,
     .traits = SCOPED | URL_AS_ID},
    {"GET", "/_mock/routes", handler_get_list, .area = AREA_CONTROL},
    {"GET", "/_mock/routes/{id}", handler_get_fixture, AREA_CONTROL, .traits = URL_AS_ID},
    {"DELETE", "/_mock/routes/{id}", handler_delete_fixture, AREA_CONTROL,
     .traits = SCOPED | URL_AS_ID},
    {"POST", "/_mock/reload", handler_post_reload, AREA_CONTROL, .traits = SERVER_WIDE},
    {"GET", "/_mock/jobs", handler_get_jobs, .area = AREA_CONTROL},
    {"GET", "/_mock/jobs/{name}", handler_get_job, .area = AREA_CONTROL},
    {"POST", "/_mock/reset", handler_post_reset, .area = AREA_CONTROL},
    {"GET", "/_mock/clock", handler_get_clock, AREA_CONTROL, .traits = QUICK},
    {"POST", "/_mock/clock", handler_post_clock, .area = AREA_CONTROL},
    {"GET", "/_mock/requests", handler_get_requests, .area = AREA_CONTROL},
    {"GET", "/_mock/report", handler_get_report, .area = AREA_CONTROL},
    {"POST", "/_mock/failure", handler_post_failure, AREA_CONTROL, .traits = SERVER_WIDE},
    {"GET", "/_mock/fixtures", handler_get_fixtures, .area = AREA_CONTROL},
    {"GET", "/_mock/tenants", handler_get_tenants, AREA_CONTROL, .traits = COUNTS_ALL},
    {"DELETE", "/_mock/tenants", handler_delete_tenants, AREA_CONTROL, .traits = SERVER_WIDE},
    {"GET", "/_mock/crawlers", handler_get_crawlers, .area = AREA_CONTROL},
    {"POST", "/_mock/crawlers/{name}/die", handler_post_die, .area = AREA_CONTROL},
    {"POST", "/_mock/crawlers/{name}/takeover", handler_post_takeover, .area = AREA_CONTROL},

    {"GET", "/_mock/inspect/selector", handler_inspect_selector, .area = AREA_CONTROL},
    {"GET", "/_mock/inspect/job", handler_inspect_job, .area = AREA_CONTROL},
    {"GET", "/_mock/inspect/fixture", handler_inspect_fixture, .area = AREA_CONTROL},
    {"POST", "/_mock/folder", handler_post_folder, .area = AREA_CONTROL},

    {"GET", "/", handler_get_root, AREA_PAGE, .traits = QUICK},
    {"GET", "/_mock", handler_get_file, AREA_PAGE, .traits = QUICK},
    {"GET", "/_mock/assets/{name}", handler_get_file, AREA_PAGE, .traits = QUICK},
    {"GET", "/_mock/openapi.json", handler_get_file, AREA_PAGE, .traits = QUICK},
    {"GET", "/_mock/fixture.schema.json", handler_get_file, AREA_PAGE, .traits = QUICK},
};
const size_t route_count = COUNT_OF(route_table);

bool route_fits(const struct route *route, struct span path, struct span *parameter) {
    const char *pattern = route->pattern;
    size_t at = 0;
    while (at < path.length && pattern[at] != '{' && ascii_same_letter(path.start[at], pattern[at]))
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
