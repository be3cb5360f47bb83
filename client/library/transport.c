#include "client/library/client.h"

#include "contract/errors.h"
#include "contract/records.h"
#include "contract/text/dates.h"
#include "util/text/url.h"

#include <curl/curl.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#define MAX_REPLY_BYTES (128 * MIB)

/* The pause before a 202 is followed grows by one step each time, up to the longest. */
#define PAUSE_STEP_SEC 0.01
#define LONGEST_PAUSE_SEC 0.25

enum { MAX_REDIRECTS = 10, MAX_ACCEPTED = 20 };

void transport_sleep(double seconds) {
    if (seconds <= 0)
        return;
    struct timespec left = {(time_t)seconds, (long)((seconds - floor(seconds)) * 1e9)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

/* Some releases of libcurl let their TLS library raise SIGPIPE, and their only remedy changes how
 * the whole process handles it. So while a guard is held, a SIGPIPE that this thread causes is
 * thrown away. */
struct sigpipe_guard {
    sigset_t sigpipe, mask_before;
    bool was_pending;
};

static bool sigpipe_is_pending(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;
}

static void sigpipe_hold(struct sigpipe_guard *guard) {
    sigemptyset(&guard->sigpipe);
    sigaddset(&guard->sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &guard->sigpipe, &guard->mask_before);
    guard->was_pending = sigpipe_is_pending();
}

static void sigpipe_release(const struct sigpipe_guard *guard) {
    if (!guard->was_pending && sigpipe_is_pending())
        sigtimedwait(&guard->sigpipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &guard->mask_before, NULL);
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
    struct sigpipe_guard guard;
    sigpipe_hold(&guard); /* closing a TLS connection writes to it */
    curl_easy_cleanup(client->curl);
    sigpipe_release(&guard);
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

/* Where the reply keeps the header of this name; NULL if it does not. */
static const char **header_slot(struct http_reply *reply, struct span name) {
    if (span_is(name, "Content-Type"))
        return &reply->content_type;
    if (span_is(name, "Content-Encoding"))
        return &reply->content_encoding;
    if (span_is(name, "Location"))
        return &reply->location;
    if (span_is(name, "Retry-After"))
        return &reply->retry_after;
    if (span_is(name, "X-Trace-Id"))
        return &reply->trace_id;
    return NULL;
}

/* A status line starts a new reply, so the headers of any redirect or 100 before it are dropped. */
static void read_status_line(wds_client *client, struct span line) {
    struct http_reply *reply = &client->reply;
    *reply = (struct http_reply){.body = reply->body};
    struct span version;
    span_split(&line, ' ', &version);
    if (span_starts_with(line, "202"))
        client->met_202 = true;
    if (span_starts_with(line, "303") || span_starts_with(line, "308"))
        client->met_new_redirect = true;
}

static size_t on_header(char *bytes, size_t size, size_t count, void *context) {
    struct span line = {bytes, size * count};
    wds_client *client = context;
    struct span name, value = line;
    span_split(&value, ':', &name);
    const char **slot = header_slot(&client->reply, name);
    if (span_starts_with(line, "HTTP/"))
        read_status_line(client, line);
    else if (slot && value.start)
        *slot = span_copy(&client->scratch, span_trim(value));
    return line.length;
}

static int on_progress(void *context, curl_off_t download_size, curl_off_t downloaded,
                       curl_off_t upload_size, curl_off_t uploaded) {
    (void)download_size, (void)downloaded, (void)upload_size, (void)uploaded;
    const wds_client *client = context;
    return *client->is_cancelled;
}

static bool same_origin(const struct url *a, const struct url *b) {
    return span_equals(a->scheme, b->scheme) && span_equals(a->host, b->host) &&
           span_equals(url_port(a), url_port(b));
}

static bool add_header(struct curl_slist **headers, struct arena *arena, const char *name,
                       const char *value) {
    const char *line = arena_format(arena, "%s: %s", name, value);
    struct curl_slist *longer = line ? curl_slist_append(*headers, line) : NULL;
    if (longer)
        *headers = longer;
    return longer != NULL;
}

/* Sets one of libcurl's options; false if libcurl refuses it. */
#define SET(option, value) (curl_easy_setopt(client->curl, CURLOPT_##option, value) == CURLE_OK)

static bool allow_only_http(wds_client *client) {
#if LIBCURL_VERSION_NUM >= 0x075500
    return SET(PROTOCOLS_STR, "http,https");
#else
    return SET(PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
}

static bool set_target(wds_client *client, const char *url) {
    if (!SET(URL, url) || !SET(PATH_AS_IS, 1L) || !allow_only_http(client))
        return false;
    /* A proxy that the environment names could not reach this machine's loopback. */
    if (url_host_is_loopback(url_host_name(url_split(url).host)) && !SET(PROXY, ""))
        return false;
    if (client->cacert)
        return SET(CAINFO, client->cacert) && SET(CAPATH, NULL);
    return true;
}

/* A 202's Location may name any origin, and only the server's own gets its credentials. */
static bool set_credentials(wds_client *client, const struct http_request *request) {
    const wds_server_config *server = request->server;
    struct url target = url_split(request->url);
    struct url home = url_split(server->uri);
    if (!server->user || !same_origin(&target, &home))
        return true;
    return SET(USERNAME, server->user) && SET(PASSWORD, server->password ? server->password : "");
}

static bool set_headers_and_body(wds_client *client, const struct http_request *request,
                                 struct curl_slist **headers) {
    struct arena *arena = &client->scratch;
    if (!add_header(headers, arena, "Accept", request->accept))
        return false;
    /* Like the vendor's client we ask for no compression, but some servers compress unasked. */
    if (!SET(ACCEPT_ENCODING, "") || !add_header(headers, arena, "Accept-Encoding", "identity"))
        return false;
    if (client->tenant && !add_header(headers, arena, "X-Tenant-Id", client->tenant))
        return false;
    if (request->body) {
        if (!add_header(headers, arena, "Content-Type", message_content_type(client->format)))
            return false;
        if (!SET(POSTFIELDS, request->body))
            return false;
    }
    return SET(HTTPHEADER, *headers) && SET(USERAGENT, "wdsclient/" PROJECT_VERSION);
}

static bool set_limits(wds_client *client, double deadline) {
    double left_ms = ceil((deadline - stopwatch_seconds()) * 1000);
    long timeout_ms = (long)fmin(fmax(left_ms, 1), INT32_MAX); /* 0 would mean no timeout */
    if (!SET(NOSIGNAL, 1L) || !SET(TIMEOUT_MS, timeout_ms))
        return false;
    if (!SET(FOLLOWLOCATION, 1L) || !SET(MAXREDIRS, (long)MAX_REDIRECTS))
        return false;
    if (client->is_cancelled &&
        (!SET(XFERINFOFUNCTION, on_progress) || !SET(XFERINFODATA, client) || !SET(NOPROGRESS, 0L)))
        return false;
    return SET(FORBID_REUSE, (long)client->never_reuses);
}

/* The caller frees *headers, even on failure. libcurl will describe any error in `detail`. */
static bool configure(wds_client *client, const struct http_request *request,
                      struct curl_slist **headers, char *detail) {
    curl_easy_reset(client->curl);
    if (!set_headers_and_body(client, request, headers))
        return false;
    if (!set_target(client, request->url) || !set_credentials(client, request))
        return false;
    if (!SET(WRITEFUNCTION, on_body) || !SET(WRITEDATA, &client->reply.body))
        return false;
    if (!SET(HEADERFUNCTION, on_header) || !SET(HEADERDATA, client))
        return false;
    return set_limits(client, request->deadline) && SET(ERRORBUFFER, detail);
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
    case CURLE_BAD_CONTENT_ENCODING:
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
    struct buffer emptied = {.data = reply->body.data, .capacity = reply->body.capacity};
    *reply = (struct http_reply){.body = emptied, .retry_after_sec = -1};
}

struct span transport_reply_body(wds_client *client) {
    return span_of_buffer(&client->reply.body);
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

/* It is relative to the URL that answered, which is not ours after a redirect. */
static void resolve_location(wds_client *client, const char *asked) {
    long redirects = 0;
    char *last = NULL;
    curl_easy_getinfo(client->curl, CURLINFO_REDIRECT_COUNT, &redirects);
    if (redirects > 0)
        curl_easy_getinfo(client->curl, CURLINFO_EFFECTIVE_URL, &last);
    client->reply.location =
        url_resolve(&client->scratch, last ? last : asked, client->reply.location);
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
    CURLcode result = CURLE_OUT_OF_MEMORY;
    struct sigpipe_guard guard;
    sigpipe_hold(&guard);
    if (configure(client, request, &headers, detail))
        result = curl_easy_perform(client->curl);
    sigpipe_release(&guard);
    if (result == CURLE_OK && reply->location)
        resolve_location(client, request->url);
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
    wds_error_kind kind = kind_of(result);
    error_set(error, kind, "%.300s: %s", request->url,
              *detail ? detail : curl_easy_strerror(result));
    return transport_describe_reply(client, kind, error);
}

wds_error_kind transport_http_error(wds_client *client, const char *note, wds_error *error) {
    struct http_reply *reply = &client->reply;
    struct span body = span_first(span_trim(span_of(buffer_text(&reply->body))), 500);
    char trace[128] = "";
    if (reply->trace_id)
        snprintf(trace, sizeof trace, " (trace id %.100s)", reply->trace_id);
    error_set(error, WDS_ERROR_HTTP, "HTTP %d %s%s%s%.*s%s", reply->code,
              record_reason_phrase(reply->code), note, body.length ? ": " : "", SPAN_ARGS(body),
              trace);
    return transport_describe_reply(client, WDS_ERROR_HTTP, error);
}

static wds_error_kind give_up_on_202(wds_client *client, const struct http_request *request,
                                     wds_error *error) {
    if (!request->is_patient)
        return transport_http_error(client, ", and still no result", error);
    error_set(error, WDS_ERROR_TIMEOUT, "timed out; the server still answers 202 Accepted");
    return transport_describe_reply(client, WDS_ERROR_TIMEOUT, error);
}

wds_error_kind transport_fetch(wds_client *client, struct http_request request, wds_error *error) {
    const struct http_reply *reply = &client->reply;
    for (int followed = 0;; followed++) {
        wds_error_kind kind = transport_send(client, &request, error);
        if (kind != WDS_OK || reply->code == 200)
            return kind;
        if (reply->code != 202)
            return transport_http_error(client, "", error);
        /* The vendor's v3 client needs a Location. Its manual for v2 says to repeat the request. */
        if (!reply->location && client->api == WDS_API_V3)
            return transport_http_error(client, ", with no Location to follow", error);
        double back_off = fmin(PAUSE_STEP_SEC * followed, LONGEST_PAUSE_SEC);
        double pause = fmax(reply->retry_after_sec, back_off);
        bool has_followed_enough = !request.is_patient && followed == MAX_ACCEPTED;
        if (has_followed_enough || stopwatch_seconds() + pause >= request.deadline)
            return give_up_on_202(client, &request, error);
        transport_sleep(pause);
        if (reply->location) {
            request.body = NULL;
            request.url = reply->location;
        }
    }
}
