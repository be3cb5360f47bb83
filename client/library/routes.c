#include "client/library/client.h"

#include "util/text/url.h"

#include <stdio.h>

/* From v2 on, the vendor's own client uses routes under /api/mssql. */
static const char *prefix_of(const wds_client *client, bool for_vendor) {
    if (client->api == WDS_API_V1)
        return "/api/v1";
    if (client->api == WDS_API_V2)
        return for_vendor ? "/api/mssql/v2" : "/api/v2";
    return for_vendor ? "/api/mssql/v3" : "/api/v3";
}

/* `name`, which may be NULL, is escaped and goes between `before` and `after`. */
static struct http_request request_for(wds_client *client, const wds_server_config *server,
                                       const char *prefix, const char *before, const char *name,
                                       const char *after) {
    struct buffer url = {0};
    arena_clear(&client->scratch);
    client->met_202 = false;
    client->met_new_redirect = false;
    transport_clear_reply(&client->reply);
    buffer_format(&url, "%s%s%s", server->uri, prefix, before);
    url_encode(&url, span_of(name));
    buffer_add(&url, after);
    return (struct http_request){
        .server = server,
        .url = arena_take(&client->scratch, &url),
        .accept = client->format == WIRE_XML ? "application/xml" : "application/json",
        .deadline = stopwatch_seconds() + client->timeout_sec,
    };
}

/* Makes the request a POST, and frees the buffer. */
static void set_body(wds_client *client, struct http_request *request, struct buffer *body) {
    request->body = arena_take(&client->scratch, body);
    if (!request->body)
        request->url = NULL;
}

struct http_request route_ready(wds_client *client) {
    bool is_v1 = client->api == WDS_API_V1;
    struct http_request request =
        request_for(client, &client->server, is_v1 ? "" : prefix_of(client, true),
                    is_v1 ? "/ready" : "/status/ready", NULL, "");
    request.accept = "text/plain";
    return request;
}

struct http_request route_status(wds_client *client, const wds_server_config *server,
                                 const char *id) {
    return request_for(client, server, prefix_of(client, client->format == WIRE_XML), "/tasks/", id,
                       client->api == WDS_API_V3 ? "/download-status" : "/info");
}

/* The job's name goes in the body in v1, and in the path from v2 on. */
struct http_request route_start(wds_client *client, const struct job_config *job) {
    const char *prefix = prefix_of(client, client->format == WIRE_XML);
    struct http_request request;
    field_set fields = ALL_FIELDS;
    if (client->api == WDS_API_V1) {
        request = request_for(client, &client->server, prefix, "/jobs", NULL, "/start");
    } else {
        request = request_for(client, &client->server, prefix, "/jobs/", job->job_name, "/start");
        fields &= ~field_bit(&fields_of_job_config, offsetof(struct job_config, job_name));
    }
    struct buffer body = {0};
    message_write_record(&body, client->format, &fields_of_job_config, job, fields);
    set_body(client, &request, &body);
    return request;
}

/* A request for what a task's page holds, which must wait for the task to finish. */
static struct http_request page_request(wds_client *client, const wds_server_config *server,
                                        const char *id, const char *action) {
    const char *prefix = prefix_of(client, client->format == WIRE_XML);
    struct http_request request = request_for(client, server, prefix, "/tasks/", id, action);
    request.is_patient = true;
    return request;
}

/* Adds to the query of the request's URL. A NULL value is left out. */
static void add_parameter(wds_client *client, struct http_request *request, const char *name,
                          const char *value) {
    struct buffer url = {0};
    if (!value || !request->url)
        return;
    buffer_format(&url, "%s%c", request->url, strchr(request->url, '?') ? '&' : '?');
    url_encode(&url, span_of(name));
    buffer_put(&url, '=');
    url_encode(&url, span_of(value));
    request->url = arena_take(&client->scratch, &url);
}

static struct http_request with_selector(wds_client *client, struct http_request request,
                                         const struct selection *selection) {
    add_parameter(client, &request, "selector", selection->selector);
    add_parameter(client, &request, "attributeName", selection->attribute);
    return request;
}

struct http_request route_crawl(wds_client *client, const wds_server_config *server, const char *id,
                                const struct selection *selection) {
    struct http_request request = page_request(client, server, id, "/crawl");
    if (client->api != WDS_API_V3)
        return with_selector(client, request, selection);
    struct buffer body = {0};
    message_write_record(&body, client->format, &fields_of_crawl_params, selection, ALL_FIELDS);
    set_body(client, &request, &body);
    return request;
}

struct http_request route_scrape(wds_client *client, const wds_server_config *server,
                                 const char *id, const struct selection *selection) {
    if (client->api == WDS_API_V3) {
        struct selection named = *selection;
        named.name = SOLE_SCRAPE_NAME;
        const void *item = &named;
        return route_scrape_multiple(client, server, id, (struct list){&item, 1});
    }
    return with_selector(client, page_request(client, server, id, "/scrape"), selection);
}

/* As scrapeParams[0].Name=...&scrapeParams[0].Selector=... */
static void add_scrape_params(wds_client *client, struct http_request *request, size_t index,
                              const struct selection *selection) {
    for (size_t i = 0; i < fields_of_scrape_params.count; i++) {
        const struct field *field = &fields_of_scrape_params.fields[i];
        char name[64];
        snprintf(name, sizeof name, "scrapeParams[%zu].%s", index, field->name);
        add_parameter(client, request, name, pointer_at(field_in(selection, field)));
    }
}

struct http_request route_scrape_multiple(wds_client *client, const wds_server_config *server,
                                          const char *id, struct list selections) {
    if (client->api == WDS_API_V3) {
        struct http_request request = page_request(client, server, id, "/scrape");
        struct buffer body = {0};
        message_write_list(&body, client->format, &fields_of_scrape_params, &selections);
        set_body(client, &request, &body);
        return request;
    }
    struct http_request request = page_request(client, server, id, "/scrape-multiple");
    for (size_t i = 0; i < selections.count; i++)
        add_scrape_params(client, &request, i, selections.items[i]);
    return request;
}
