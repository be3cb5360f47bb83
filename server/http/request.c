#include "server/http/request.h"

#include "server/http/negotiate.h"
#include "server/http/routes.h"
#include "server/stated_limits.h"
#include "util/json/parse.h"
#include "util/text/numbers.h"
#include "util/text/unicode.h"
#include "util/text/url.h"

#include <microhttpd.h>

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

void request_set_body(struct request *request, struct span body) {
    size_t kept = span_first(body, MAX_JOURNAL_BODY_BYTES).length;
    /* A character of UTF-8 is kept whole or not at all. */
    for (int i = 0; i < 3 && kept < body.length && unicode_is_continuation(body.start[kept]); i++)
        kept--;
    request->body = body;
    request->body_size = body.length;
    buffer_append(request->body_start, body.start, kept);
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
    bool xml = negotiate_prefers_xml(request_header_list(request, "Accept"),
                                     request->route->traits & PREFERS_XML);
    enum wire_format format = xml ? WIRE_XML : request->settings->json_format;
    if (format == WIRE_JSON_CAMEL && !*request->settings->has_served_camel_case)
        *request->settings->has_served_camel_case = true;
    return format;
}

json_t *request_json(const struct request *request) {
    if (request->body.length <= MAX_TASK_BYTES)
        return parse_json(span_skip_bom(request->body), JSON_REJECT_DUPLICATES, request->call.diag);
    FAIL_AS(request->call.diag, CAUSE_TOO_LARGE, "the document is over the limit of %zu MiB",
            MAX_TASK_BYTES / MIB);
    return NULL;
}
