/* The files that are embedded in the program: the dashboard, and the two schemas. */
#include "server/http/routes.h"

#include "util/json/parse.h"
#include "util/text/url.h"

EMBED(fixture_schema, "fixtures/fixture.schema.json");
EMBED(openapi, "server/http/openapi.json");
EMBED(index_html, "server/dashboard/index.html");
EMBED(style_css, "server/dashboard/style.css");
EMBED(icon_svg, "server/dashboard/icon.svg");
EMBED(api_js, "server/dashboard/api.js");
EMBED(dom_js, "server/dashboard/dom.js");
EMBED(files_js, "server/dashboard/files.js");
EMBED(live_js, "server/dashboard/live.js");
EMBED(main_js, "server/dashboard/main.js");
EMBED(messages_js, "server/dashboard/messages.js");
EMBED(parts_js, "server/dashboard/parts.js");
EMBED(place_js, "server/dashboard/place.js");
EMBED(token_js, "server/dashboard/token.js");
EMBED(attempts_js, "server/dashboard/panels/attempts.js");
EMBED(crawlers_js, "server/dashboard/panels/crawlers.js");
EMBED(findings_js, "server/dashboard/panels/findings.js");
EMBED(job_js, "server/dashboard/panels/job.js");
EMBED(page_js, "server/dashboard/panels/page.js");
EMBED(requests_js, "server/dashboard/panels/requests.js");
EMBED(script_js, "server/dashboard/panels/script.js");
EMBED(task_js, "server/dashboard/panels/task.js");
EMBED(tasks_js, "server/dashboard/panels/tasks.js");
EMBED(tenants_js, "server/dashboard/panels/tenants.js");
EMBED(tools_js, "server/dashboard/panels/tools.js");

#define SCRIPT "text/javascript; charset=utf-8"
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'"

/* A file's name is its route's parameter or, if there is none, its route's pattern. */
static const struct {
    const char *name, *content_type, *text;
} files[] = {
    {"/_mock/fixture.schema.json", "application/schema+json", fixture_schema},
    {"/_mock/openapi.json", "application/json", openapi},
    {"/_mock", "text/html; charset=utf-8", index_html},
    {"style.css", "text/css; charset=utf-8", style_css},
    {"icon.svg", "image/svg+xml", icon_svg},
    {"api.js", SCRIPT, api_js},
    {"dom.js", SCRIPT, dom_js},
    {"files.js", SCRIPT, files_js},
    {"live.js", SCRIPT, live_js},
    {"main.js", SCRIPT, main_js},
    {"messages.js", SCRIPT, messages_js},
    {"parts.js", SCRIPT, parts_js},
    {"place.js", SCRIPT, place_js},
    {"token.js", SCRIPT, token_js},
    {"panels/attempts.js", SCRIPT, attempts_js},
    {"panels/crawlers.js", SCRIPT, crawlers_js},
    {"panels/findings.js", SCRIPT, findings_js},
    {"panels/job.js", SCRIPT, job_js},
    {"panels/page.js", SCRIPT, page_js},
    {"panels/requests.js", SCRIPT, requests_js},
    {"panels/script.js", SCRIPT, script_js},
    {"panels/task.js", SCRIPT, task_js},
    {"panels/tasks.js", SCRIPT, tasks_js},
    {"panels/tenants.js", SCRIPT, tenants_js},
    {"panels/tools.js", SCRIPT, tools_js},
};

/* The page's links are relative. From /_mock, without the slash, they must go down one folder. */
static void add_page(struct buffer *out, const struct request *request) {
    const char *folder = span_ends_with(span_of(request->path), "/") ? "" : "_mock/";
    const char *rest = index_html;
    for (const char *link = strstr(rest, "\"assets/"); link; link = strstr(rest, "\"assets/")) {
        buffer_format(out, "%.*s\"%s", (int)(link - rest), rest, folder);
        rest = link + 1;
    }
    buffer_add(out, rest);
}

/* A property of the service's records has its PascalCase name as its name in XML. */
static const char *pascal_name(const json_t *properties, const char *name) {
    const json_t *xml = json_object_get(json_object_get(properties, name), "xml");
    const json_t *in_xml = json_object_get(xml, "name");
    return in_xml ? json_string_value(in_xml) : name;
}

/* False without memory. */
static bool rename_properties(json_t *schema, json_t *properties) {
    const json_t *required = json_object_get(schema, "required");
    json_t *renamed = json_object();
    const char *name;
    json_t *value;
    int failures = 0;
    for (size_t i = 0; i < json_array_size(required); i++) {
        value = json_array_get(required, i);
        failures += json_string_set(value, pascal_name(properties, json_string_value(value)));
    }
    json_object_foreach (properties, name, value) {
        failures += json_object_set(renamed, pascal_name(properties, name), value);
    }
    return json_object_set_new(schema, "properties", renamed) == 0 && failures == 0;
}

/* Of every schema in the tree. False without memory. */
static bool use_pascal_names(json_t *tree) {
    const char *key;
    json_t *member;
    for (size_t i = 0; i < json_array_size(tree); i++)
        if (!use_pascal_names(json_array_get(tree, i)))
            return false;
    json_object_foreach (tree, key, member) {
        if (!use_pascal_names(member))
            return false;
    }
    json_t *properties = json_object_get(tree, "properties");
    return !properties || rename_properties(tree, properties);
}

static void add_pascal_openapi(struct buffer *out) {
    struct diagnostics ignored = {0};
    json_t *document = parse_json(span_of(openapi), 0, &ignored);
    if (document && use_pascal_names(document))
        emit_tree(&(struct emitter){.out = out}, document);
    else
        out->failed = true;
    json_decref(document);
}

bool handler_get_file(const struct request *request, struct reply *reply) {
    const char *name = request->parameter ? request->parameter : request->route->pattern;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (strcmp(files[i].name, name) != 0)
            continue;
        reply->content_type = files[i].content_type;
        reply_header(reply, "Content-Security-Policy", POLICY);
        if (files[i].text == index_html)
            add_page(reply->body, request);
        else if (files[i].text == openapi && request->settings->json_format == WIRE_JSON)
            add_pascal_openapi(reply->body);
        else
            buffer_add(reply->body, files[i].text);
        return true;
    }
    return FAIL_AS(request->call.diag, CAUSE_NOT_FOUND, "there is no file \"%.200s\"", name);
}

/* The redirect is relative, so that it keeps any prefix that a proxy has taken off. */
bool handler_get_root(const struct request *request, struct reply *reply) {
    struct buffer location = {0};
    bool is_in_path = request->has_tenant_in_path;
    bool ends_in_tenant = is_in_path && !span_ends_with(span_of(request->path), "/");
    bool is_in_header = !is_in_path && strcmp(request->call.tenant, DEFAULT_TENANT) != 0;
    if (is_in_header)
        buffer_add(&location, "t/");
    if (is_in_header || ends_in_tenant) {
        url_encode(&location, span_of(request->call.tenant));
        buffer_put(&location, '/');
    }
    buffer_add(&location, "_mock/");
    reply->code = 302;
    reply_header(reply, "Location", arena_take(request->call.arena, &location));
    return true;
}
