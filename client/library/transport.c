#include "client/library/transport.h"

#include "contract/errors.h"
#include "contract/records.h"
#include "contract/text/dates.h"
#include "util/text/url.h"

#include <curl/curl.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#define MAX_REPLY_BYTES (128 * MIB)

enum { MAX_REDIRECTS = 10, MAX_ACCEPTED = 20 };

void transport_sleep(double seconds) {
    if (seconds <= 0)
        return;
    struct timespec left = {(time_t)seconds, (long)((seconds - floor(seconds)) * 1e9)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

/* Before 7.84, libcurl's own first-use set-up is not safe across threads. */
static void set_up_libcurl(void) { curl_global_init(CURL_GLOBAL_DEFAULT); }

bool transport_open(wds_client *client) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_libcurl);
    client->curl = curl_easy_init();
    return client->curl != NULL;
}

void transport_close(wds_client *client) {
    curl_easy_cleanup(client->curl);
    buffer_free(&client->reply.body);
    arena_free(&client->scratch);
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context) {
    struct buffer *body = context;
    if (body->size + size * count > MAX_REPLY_BYTES)
        return 0;
    buffer_append(body, bytes, size * count);
    return body->failed ? 0 : size * count;
}

static size_t on_header(char *bytes, size_t size, size_t count, void *context) {
    wds_client *client = context;
    struct http_reply *reply = &client->reply;
    struct span value = {bytes, size * count}, name;
    if (span_starts_with(value, "HTTP/")) { /* the next reply, after a redirect or a 100 */
        reply->content_type = reply->location = reply->retry_after = reply->trace_id = NULL;
        span_split(&value, ' ', &name);
        client->met_202 |= span_starts_with(value, "202");
        client->met_new_redirect |=
            span_starts_with(value, "303") || span_starts_with(value, "308");
        return size * count;
    }
    span_split(&value, ':', &name);
    const char **kept = span_is(name, "Content-Type")  ? &reply->content_type
                        : span_is(name, "Location")    ? &reply->location
                        : span_is(name, "Retry-After") ? &reply->retry_after
                        : span_is(name, "X-Trace-Id")  ? &reply->trace_id
                                                       : NULL;
    if (kept && value.start)
        *kept = span_copy(&client->scratch, span_trim(value));
    return size * count;
}

static bool same_text(struct span a, struct span b) {
    for (size_t i = 0; i < a.length && a.length == b.length; i++)
        if (ascii_lower(a.start[i]) != ascii_lower(b.start[i]))
            return false;
    return a.length == b.length;
}

static bool same_origin(const struct url *a, const struct url *b) {
    return same_text(a->scheme, b->scheme) && same_text(a->host, b->host) &&
           same_text(url_port(a), url_port(b));
}

static bool add_header(struct curl_slist **headers, struct arena *arena, const char *name,
                       const char *value) {
    const char *line = arena_format(arena, "%s: %s", name, value);
    struct curl_slist *longer = line ? curl_slist_append(*headers, line) : NULL;
    if (longer)
        *headers = longer;
    return longer != NULL;
}

#define SET(option, value) (curl_easy_setopt(client->curl, CURLOPT_##option, value) == CURLE_OK)

static bool set_target(wds_client *client, const struct http_request *request) {
    struct url target = url_split(request->url), home = url_split(request->server->uri);
    const wds_server_config *server = request->server;
    /* A proxy that the environment names could not reach this machine's loopback. */
    bool is_local = span_is(target.host, "localhost") || span_starts_with(target.host, "127.") ||
                    span_is(target.host, "[::1]");
    return SET(URL, request->url) && SET(PATH_AS_IS, 1L) && (!is_local || SET(PROXY, "")) &&
#if LIBCURL_VERSION_NUM >= 0x075500
           SET(PROTOCOLS_STR, "http,https") &&
#else
           SET(PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS)) &&
#endif
           (!client->cacert || (SET(CAINFO, client->cacert) && SET(CAPATH, NULL))) &&
           (!server->user || !same_origin(&target, &home) ||
            (SET(USERNAME, server->user) &&
             SET(PASSWORD, server->password ? server->password : "")));
}

static bool configure(wds_client *client, const struct http_request *request,
                      struct curl_slist **headers, char *detail) {
    double left_ms =
        fmin(fmax(ceil((request->deadline - stopwatch_seconds()) * 1000), 1), INT32_MAX);
    curl_easy_reset(client->curl);
    return add_header(headers, &client->scratch, "Accept", request->accept) &&
           (!client->tenant ||
            add_header(headers, &client->scratch, "X-Tenant-Id", client->tenant)) &&
           (!request->body || (add_header(headers, &client->scratch, "Content-Type",
                                          message_content_type(client->format)) &&
                               SET(POSTFIELDS, request->body))) &&
           set_target(client, request) && SET(HTTPHEADER, *headers) && SET(ERRORBUFFER, detail) &&
           SET(USERAGENT, "wdsclient/" PROJECT_VERSION) && SET(NOSIGNAL, 1L) &&
           SET(TIMEOUT_MS, (long)left_ms) && SET(FOLLOWLOCATION, 1L) &&
           SET(MAXREDIRS, (long)MAX_REDIRECTS) && SET(FORBID_REUSE, (long)client->never_reuses) &&
           SET(WRITEFUNCTION, on_body) && SET(WRITEDATA, &client->reply.body) &&
           SET(HEADERFUNCTION, on_header) && SET(HEADERDATA, client);
}

static wds_error_kind kind_of(CURLcode result) {
    switch (result) {
    case CURLE_OUT_OF_MEMORY:
        return WDS_ERROR_MEMORY;
    case CURLE_OPERATION_TIMEDOUT:
        return WDS_ERROR_TIMEOUT;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
        return WDS_ERROR_CONNECT;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
        return WDS_ERROR_TLS;
    case CURLE_TOO_MANY_REDIRECTS:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_WEIRD_SERVER_REPLY:
    case CURLE_WRITE_ERROR:
        return WDS_ERROR_REPLY;
    default:
        return WDS_ERROR_TRANSPORT;
    }
}

void transport_clear_reply(struct http_reply *reply) {
    *reply = (struct http_reply){.body = {reply->body.data, 0, reply->body.capacity, false},
                                 .retry_after_sec = -1};
}

struct span transport_reply_body(wds_client *client) {
    return (struct span){buffer_text(&client->reply.body), client->reply.body.size};
}

wds_error_kind transport_describe_reply(const wds_client *client, wds_error_kind kind,
                                        wds_error *error) {
    const struct http_reply *reply = &client->reply;
    if (!error)
        return kind;
    error->http_code = reply->code;
    error->retry_after_sec = reply->retry_after_sec;
    snprintf(error->body, sizeof error->body, "%.*s", (int)reply->body.size,
             reply->body.size ? reply->body.data : "");
    snprintf(error->trace_id, sizeof error->trace_id, "%s", reply->trace_id ? reply->trace_id : "");
    return kind;
}

wds_error_kind transport_send(wds_client *client, const struct http_request *request,
                              wds_error *error) {
    struct http_reply *reply = &client->reply;
    transport_clear_reply(reply);
    if (!request->url)
        return error_no_memory(error);
    struct curl_slist *headers = NULL;
    char detail[CURL_ERROR_SIZE] = "";
    long code = 0;
    CURLcode result = configure(client, request, &headers, detail) ? curl_easy_perform(client->curl)
                                                                   : CURLE_OUT_OF_MEMORY;
    if (result != CURLE_OUT_OF_MEMORY)
        curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &code);
    curl_easy_setopt(client->curl, CURLOPT_ERRORBUFFER, NULL);
    curl_slist_free_all(headers);
    reply->code = (int)code;
    reply->was_cut = result == CURLE_PARTIAL_FILE;
    reply->was_reset = result == CURLE_RECV_ERROR || result == CURLE_SEND_ERROR;
    wds_date now = WDS_UNIX_EPOCH + time(NULL) * WDS_TICKS_PER_SEC;
    reply->retry_after_sec = date_retry_after_seconds(reply->retry_after, now);
    if (result == CURLE_OUT_OF_MEMORY || reply->body.failed || client->scratch.failed)
        return error_no_memory(error);
    if (result == CURLE_OK)
        return error_clear(error);
    if (result == CURLE_WRITE_ERROR)
        snprintf(detail, sizeof detail, "the reply is over the limit of %zu MiB",
                 MAX_REPLY_BYTES / MIB);
    return transport_describe_reply(client,
                                    error_set(error, kind_of(result), "%.300s: %s", request->url,
                                              *detail ? detail : curl_easy_strerror(result)),
                                    error);
}

wds_error_kind transport_http_error(wds_client *client, const char *note, wds_error *error) {
    struct http_reply *reply = &client->reply;
    struct span body = span_trim(span_of(buffer_text(&reply->body)));
    error_set(error, WDS_ERROR_HTTP, "HTTP %d %s%s%s%.*s%s%.100s%s", reply->code,
              record_reason_phrase(reply->code), note, body.length ? ": " : "",
              body.length > 500 ? 500 : (int)body.length, body.start,
              reply->trace_id ? " (trace id " : "", reply->trace_id ? reply->trace_id : "",
              reply->trace_id ? ")" : "");
    return transport_describe_reply(client, WDS_ERROR_HTTP, error);
}

wds_error_kind transport_fetch(wds_client *client, struct http_request request, wds_error *error) {
    const struct http_reply *reply = &client->reply;
    for (int followed = 0;; followed++) {
        wds_error_kind kind = transport_send(client, &request, error);
        if (kind != WDS_OK || reply->code == 200)
            return kind;
        if (reply->code != 202)
            return transport_http_error(client, "", error);
        if (!reply->location)
            return transport_http_error(client, ", with no Location to follow", error);
        double pause = fmax(reply->retry_after_sec, 0.01 * followed);
        if (followed == MAX_ACCEPTED || stopwatch_seconds() + pause >= request.deadline)
            return transport_http_error(client, ", and still no result", error);
        transport_sleep(pause);
        request.body = NULL;
        if (!(request.url = url_resolve(&client->scratch, request.url, reply->location)))
            return error_no_memory(error);
    }
}
