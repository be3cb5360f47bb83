#include "server/http/cors.h"

#include "util/text/hosts.h"
#include "util/text/unicode.h"
#include "util/text/url.h"

enum { LONGEST_ORIGIN = 300, LONGEST_HEADER_LIST = 2048 };

static bool can_echo(const char *value, size_t longest) {
    return value && *value && strlen(value) < longest && unicode_is_printable(value);
}

const char *cors_trusted_origin(const struct request *request) {
    const char *origin = request_header(request, "Origin");
    if (!can_echo(origin, LONGEST_ORIGIN))
        return NULL;
    struct span name = host_name_of(url_split(origin).authority);
    if (host_is_loopback(name) || host_is_allowed(name, request->settings->allowed_hosts))
        return origin;
    return NULL;
}

/* With credentials, a browser takes * for a header's name. */
static const char *exposed_names(const struct request *request, const struct reply *reply) {
    struct buffer names = {0};
    buffer_add(&names, "*, Location, WWW-Authenticate, X-Trace-Id");
    for (size_t i = 0; i < reply->scripted_headers.count; i++)
        buffer_format(&names, ", %s", reply->scripted_headers.items[i]->name);
    return arena_take(request->call.arena, &names);
}

void cors_add_headers(const struct request *request, struct reply *reply) {
    const char *origin = request->trusted_origin;
    if (!origin)
        return;
    reply_header(reply, "Access-Control-Allow-Origin", origin);
    reply_header(reply, "Access-Control-Allow-Credentials", "true");
    reply_header(reply, "Vary", "Origin");
    if (reply->outcome.code != 200 || reply->scripted_headers.count)
        reply_header(reply, "Access-Control-Expose-Headers", exposed_names(request, reply));
}

void cors_add_preflight_headers(const struct request *request, struct reply *reply) {
    const char *asked = request_header_list(request, "Access-Control-Request-Headers");
    reply_header(reply, "Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, OPTIONS");
    reply_header(reply, "Access-Control-Allow-Headers",
                 can_echo(asked, LONGEST_HEADER_LIST) ? asked : "Authorization, *");
}
