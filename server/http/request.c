#include "server/http/request.h"

#include "server/http/routes.h"
#include "server/stated_limits.h"
#include "util/json/parse.h"
#include "util/text/numbers.h"
#include "util/text/url.h"

#include <math.h>
#include <microhttpd.h>
#include <stdio.h>

enum { NOT_NAMED = -1 };

/* The q parameter of a media type; 1 if it has none. */
static double quality_of(struct span parameters) {
    struct span parameter;
    double quality;
    while (span_split(&parameters, ';', &parameter)) {
        parameter = span_trim(parameter);
        if (span_starts_with(parameter, "q=") &&
            number_parse_real(&quality, span_from(parameter, 2)))
            return quality;
    }
    return 1;
}

bool request_prefers_xml(const char *accept, bool by_default) {
    /* The best quality that the header gives to each. */
    double xml = NOT_NAMED;
    double json = NOT_NAMED;
    double wildcard = 0;
    struct span rest = span_of(accept);
    struct span parameters, type;
    while (span_split(&rest, ',', &parameters)) {
        span_split(&parameters, ';', &type);
        type = span_trim(type);
        double quality = quality_of(parameters);
        if (span_ends_with(type, "/xml"))
            xml = fmax(xml, quality);
        else if (span_ends_with(type, "/json"))
            json = fmax(json, quality);
        else if (span_is(type, "*/*") || span_is(type, "application/*"))
            wildcard = fmax(wildcard, quality);
    }
    bool names_xml = xml >= 0;
    bool names_json = json >= 0;
    double for_xml = names_xml ? xml : wildcard;
    double for_json = names_json ? json : wildcard;
    if (for_xml != for_json)
        return for_xml > for_json;
    /* At equal quality, a format that is named beats one that only a wildcard allows. */
    if (for_xml > 0 && names_xml != names_json)
        return names_xml;
    return by_default;
}

/* libmicrohttpd 0.9 leaves white space at the end of a value. */
const char *request_header(const struct request *request, const char *name) {
    struct span value =
        span_of(MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name));
    struct span trimmed = span_trim(value);
    const char *copy =
        trimmed.length < value.length ? span_copy(request->call.arena, trimmed) : NULL;
    return copy ? copy : value.start;
}

struct first_line {
    struct span name, value;
    bool has_conflict;
};

static enum MHD_Result compare_line(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value) {
    (void)kind;
    struct first_line *first = context;
    if (!span_is(first->name, name))
        return MHD_YES;
    struct span trimmed = span_trim(span_of(value));
    if (!first->value.start)
        first->value = trimmed;
    first->has_conflict |= trimmed.length != first->value.length ||
                           memcmp(trimmed.start, first->value.start, trimmed.length) != 0;
    return MHD_YES;
}

bool request_header_conflicts(struct MHD_Connection *connection, const char *name) {
    struct first_line first = {.name = span_of(name)};
    MHD_get_connection_values(connection, MHD_HEADER_KIND, compare_line, &first);
    return first.has_conflict;
}

struct header_list {
    struct span name;
    const char *first;
    struct buffer joined; /* only once there is a second line */
};

static enum MHD_Result add_line(void *context, enum MHD_ValueKind kind, const char *name,
                                size_t name_length, const char *value, size_t value_length) {
    (void)kind, (void)value_length;
    struct header_list *list = context;
    if (!span_equals((struct span){name, name_length}, list->name))
        return MHD_YES;
    if (!list->first)
        list->first = value;
    else
        buffer_format(&list->joined, "%s,%s", list->joined.size ? "" : list->first, value);
    return MHD_YES;
}

const char *request_header_list(const struct request *request, const char *name) {
    struct header_list list = {.name = span_of(name)};
    MHD_get_connection_values_n(request->connection, MHD_HEADER_KIND, add_line, &list);
    return list.joined.data ? arena_take(request->call.arena, &list.joined) : list.first;
}

void request_read_target(struct request *request, const char *target) {
    struct url url = target[0] == '/' ? (struct url){0} : url_split(target);
    if (url.authority.start && (span_is(url.scheme, "http") || span_is(url.scheme, "https"))) {
        const char *end = url.authority.start + url.authority.length;
        request->host = (struct span){url.host.start, (size_t)(end - url.host.start)};
        request->path = *end ? end : "/";
    } else {
        request->host = span_of(request_header(request, "Host"));
        request->path = target;
    }
}

bool request_decode(const char **out, const struct request *request, struct span text) {
    char *decoded = arena_alloc(request->call.arena, text.length + 1);
    *out = decoded;
    if (!decoded)
        return FAIL_NO_MEMORY(request->call.diag);
    if (!url_decode(decoded, text))
        return FAIL(request->call.diag, "the URL holds %%00");
    return true;
}

bool request_query(const char **out, const struct request *request, const char *name) {
    const char *raw = MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
    *out = NULL;
    if (!raw || !*raw)
        return true;
    return request_decode(out, request, span_of(raw));
}

bool request_require_query(const char **out, const struct request *request, const char *name) {
    if (!request_query(out, request, name))
        return false;
    if (!*out)
        return FAIL(request->call.diag, "the query parameter %s is required, but missing", name);
    return true;
}

bool request_has_flag(const struct request *request, const char *name) {
    struct span value =
        span_of(MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name));
    return span_is(value, "true") || span_is(value, "1");
}

bool request_query_number(int64_t *out, const struct request *request, const char *name,
                          int64_t least) {
    const char *text;
    if (!request_query(&text, request, name))
        return false;
    if (!text)
        return true;
    if (!number_parse_whole(out, span_of(text)) || *out < least)
        return FAIL(request->call.diag, "%s must be a whole number from %d up, not \"%.60s\"", name,
                    (int)least, text);
    return true;
}

struct argument_visitor {
    const struct request *request;
    bool (*visit)(void *context, const char *key, const char *value);
    void *context;
    bool ok;
};

static enum MHD_Result visit_argument(void *context, enum MHD_ValueKind kind, const char *key,
                                      const char *value) {
    (void)kind;
    struct argument_visitor *visitor = context;
    visitor->ok = request_decode(&key, visitor->request, span_of(key)) &&
                  request_decode(&value, visitor->request, span_of(value)) &&
                  visitor->visit(visitor->context, key, value);
    return visitor->ok ? MHD_YES : MHD_NO;
}

bool request_each_argument(const struct request *request,
                           bool (*visit)(void *context, const char *key, const char *value),
                           void *context) {
    struct argument_visitor visitor = {request, visit, context, true};
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, visit_argument, &visitor);
    return visitor.ok;
}

enum wire_format request_reply_format(const struct request *request) {
    bool xml = request_prefers_xml(request_header_list(request, "Accept"),
                                   request->route->traits & PREFERS_XML);
    return xml ? WIRE_XML : request->settings->json_format;
}

json_t *request_json(const struct request *request) {
    if (request->body.length <= MAX_TASK_BYTES)
        return parse_json(span_skip_bom(request->body), JSON_REJECT_DUPLICATES, request->call.diag);
    FAIL_AS(request->call.diag, CAUSE_TOO_LARGE, "the document is over the limit of %zu MiB",
            MAX_TASK_BYTES / MIB);
    return NULL;
}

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
