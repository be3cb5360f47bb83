#include "server/http/request_url.h"

#include "util/text/numbers.h"
#include "util/text/url.h"

#include <microhttpd.h>
#include <stdio.h>

static enum MHD_Result add_argument(void *context, enum MHD_ValueKind kind, const char *key,
                                    const char *value) {
    (void)kind;
    struct buffer *query = context;
    buffer_put(query, query->size ? '&' : '?');
    url_escape_unsafe(query, span_of(key), "");
    if (value) {
        buffer_put(query, '=');
        url_escape_unsafe(query, span_of(value), "");
    }
    return MHD_YES;
}

/* Each proxy on the way may add an item, and the first one met the client. */
static struct span first_item(const struct request *request, const char *name) {
    struct span list = span_of(request_header(request, name));
    struct span first = {0};
    span_split(&list, ',', &first);
    return span_trim(first);
}

/* A parameter of RFC 7239's Forwarded, else the older header of the same meaning. */
static struct span forwarded(const struct request *request, const char *parameter,
                             const char *older_header) {
    struct span rest = first_item(request, "Forwarded");
    struct span name, value;
    while (span_split(&rest, ';', &value)) {
        span_split(&value, '=', &name);
        if (span_is(span_trim(name), parameter))
            return span_unquote(span_trim(value));
    }
    return first_item(request, older_header);
}

static bool holds_any(struct span text, const char *bytes) {
    return span_up_to_any(text, bytes).length < text.length;
}

struct span request_forwarded_host(const struct request *request) {
    return forwarded(request, "host", "X-Forwarded-Host");
}

static void add_forwarded_port(struct buffer *url, const struct request *request, bool is_https) {
    int port;
    if (!number_parse_port(&port, first_item(request, "X-Forwarded-Port")))
        return;
    if (port > 0 && port != (is_https ? 443 : 80))
        buffer_format(url, ":%d", port);
}

/* nginx, unless it is told otherwise, asks in HTTP/1.0 and puts our own address in Host. It mends a
 * Location itself, but only one that starts with that address as it is. */
static bool proxy_will_rewrite(const struct request *request) {
    char port[16];
    snprintf(port, sizeof port, ":%d", request->settings->port);
    return request->is_http_1_0 && span_ends_with(request->host, port) &&
           request_forwarded_host(request).length == 0;
}

/* False if the host is of no use, and nothing was added. */
static bool add_origin(struct buffer *url, bool is_https, struct span host) {
    if (host.length == 0 || holds_any(host, "/?#@\\"))
        return false;
    buffer_add(url, is_https ? "https://" : "http://");
    url_escape_unsafe(url, host, "");
    return true;
}

static void add_forwarded_origin(struct buffer *url, const struct request *request) {
    struct span scheme = forwarded(request, "proto", "X-Forwarded-Proto");
    struct span host = request_forwarded_host(request);
    bool is_https = scheme.length ? span_is(scheme, "https") : request->settings->tls;
    if (host.length == 0)
        host = request->host;
    bool has_port = holds_any(host, ":") && !span_ends_with(host, "]");
    if (add_origin(url, is_https, host) && !has_port)
        add_forwarded_port(url, request, is_https);
}

static void add_forwarded_prefix(struct buffer *url, const struct request *request) {
    struct span rest = first_item(request, "X-Forwarded-Prefix");
    struct span segment;
    if (holds_any(rest, "?#\\"))
        return;
    while (span_split(&rest, '/', &segment)) {
        if (segment.length)
            buffer_put(url, '/');
        url_escape_unsafe(url, segment, "");
    }
}

const char *request_url_with(const struct request *request, const char *query) {
    struct buffer url = {0};
    if (proxy_will_rewrite(request)) {
        add_origin(&url, request->settings->tls, request->host);
    } else {
        add_forwarded_origin(&url, request);
        add_forwarded_prefix(&url, request);
    }
    url_escape_unsafe(&url, span_of(request->path), "");
    buffer_add(&url, query);
    return arena_take(request->call.arena, &url);
}

const char *request_url(const struct request *request) {
    struct buffer query = {0};
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_argument, &query);
    const char *url = query.failed ? NULL : request_url_with(request, buffer_text(&query));
    buffer_free(&query);
    return url;
}
