#include "client/library/routes.h"

#include "util/text/url.h"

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

struct http_request route_ready(wds_client *client) {
    struct http_request request;
    if (client->api == WDS_API_V1)
        request = request_for(client, &client->server, "", "/ready", NULL, "");
    else
        request = request_for(client, &client->server, prefix_of(client, true), "/status/ready",
                              NULL, "");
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
    request.body = arena_take(&client->scratch, &body);
    if (!request.body)
        request.url = NULL;
    return request;
}
