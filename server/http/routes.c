#include "server/http/routes.h"

#include "server/http/handlers.h"

/* Searched in order, so the busiest come first. */
const struct route route_table[] = {
    {"GET", "/api/mssql/v3/tasks/{id}/download-status", get_status, AREA_SERVICE,
     PREFERS_XML | API_V3},
    {"GET", "/api/v3/tasks/{id}/download-status", get_status, AREA_SERVICE, API_V3},
    {"GET", "/api/mssql/v2/tasks/{id}/info", get_status, AREA_SERVICE, PREFERS_XML},
    {"GET", "/api/v2/tasks/{id}/info", get_status, AREA_SERVICE, 0},
    {"GET", "/api/v1/tasks/{id}/info", get_status, AREA_SERVICE, 0},
    {"POST", "/api/mssql/v3/jobs/{name}/start", start_job, AREA_SERVICE, PREFERS_XML | API_V3},
    {"POST", "/api/v3/jobs/{name}/start", start_job, AREA_SERVICE, API_V3},
    {"POST", "/api/mssql/v2/jobs/{name}/start", start_job, AREA_SERVICE, PREFERS_XML},
    {"POST", "/api/v2/jobs/{name}/start", start_job, AREA_SERVICE, 0},
    {"POST", "/api/v1/jobs/start", start_job, AREA_SERVICE, 0},
    {"GET", "/smoothcrawler/node/{name}/task", get_node, AREA_SERVICE, 0},
    {"PUT", "/smoothcrawler/node/{name}/task", put_node, AREA_SERVICE, 0},

    {"GET", "/api/mssql/v3/status/ready", get_ready, AREA_PROBE, 0},
    {"GET", "/api/mssql/v2/status/ready", get_ready, AREA_PROBE, 0},
    {"GET", "/ready", get_ready, AREA_PROBE, 0},
    {"GET", "/health", get_ready, AREA_PROBE, UNJOURNALLED},

    {"POST", "/_mock/tasks", post_tasks, AREA_CONTROL, 0},
    {"GET", "/_mock/tasks", get_tasks, AREA_CONTROL, 0},
    {"GET", "/_mock/tasks/{id}", get_task, AREA_CONTROL, 0},
    {"PUT", "/_mock/tasks/{id}", put_task, AREA_CONTROL, 0},
    {"DELETE", "/_mock/tasks/{id}", delete_task, AREA_CONTROL, 0},
    {"POST", "/_mock/reset", post_reset, AREA_CONTROL, 0},
    {"GET", "/_mock/clock", get_clock, AREA_CONTROL, 0},
    {"POST", "/_mock/clock", post_clock, AREA_CONTROL, 0},
    {"GET", "/_mock/requests", get_requests, AREA_CONTROL, 0},
    {"GET", "/_mock/report", get_report, AREA_CONTROL, 0},
    {"GET", "/_mock/tenants", get_tenants, AREA_CONTROL, 0},
    {"POST", "/_mock/crawlers/{name}/takeover", post_takeover, AREA_CONTROL, 0},

    {"GET", "/", get_root, AREA_PAGE, 0},
    {"GET", "/_mock", get_file, AREA_PAGE, 0},
    {"GET", "/_mock/assets/{name}", get_file, AREA_PAGE, 0},
    {"GET", "/_mock/openapi.json", get_file, AREA_PAGE, 0},
    {"GET", "/_mock/fixture.schema.json", get_file, AREA_PAGE, 0},
};
const size_t route_count = COUNT_OF(route_table);

bool route_fits(const struct route *route, struct span path, struct span *parameter) {
    const char *pattern = route->pattern;
    size_t at = 0;
    while (at < path.length && pattern[at] && pattern[at] != '{' &&
           ascii_lower(path.start[at]) == pattern[at])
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
