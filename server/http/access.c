#include "server/http/request.h"

#include "util/text/unicode.h"
#include "util/text/url.h"

#include <microhttpd.h>

/* Takes a time that does not depend on where the two differ. */
static bool is_secret(struct span given, struct span secret) {
    unsigned difference = given.length != secret.length;
    for (size_t i = 0; i < given.length && secret.length; i++)
        difference |= (unsigned char)(given.start[i] ^ secret.start[i % secret.length]);
    return difference == 0;
}

/* What follows `scheme` in the Authorization header; a NULL start if it has another, or none. */
static struct span credentials(const struct request *request, const char *scheme) {
    struct span header = span_of(request_header(request, "Authorization"));
    if (!span_starts_with(header, scheme))
        return (struct span){0};
    return span_trim(span_from(header, strlen(scheme)));
}

static bool has_basic_credentials(const struct request *request) {
    struct span user;
    struct span password = span_of(request->settings->auth); /* "user:password" until it is split */
    span_split(&password, ':', &user);
    char *given_password = NULL;
    char *given_user = MHD_basic_auth_get_username_password(request->connection, &given_password);
    /* Both are always compared, so that the time taken does not tell which is wrong. */
    bool user_fits = is_secret(span_of(given_user), user);
    bool password_fits = is_secret(span_of(given_password), password);
    bool ok = given_user && user_fits && password_fits;
    MHD_free(given_user);
    MHD_free(given_password);
    return ok;
}

/* A proxy may change Host, so there are other signs. A page of another site can give none of them:
 * the browser sets Sec-Fetch-Site, and sends the two others only after a preflight has passed. */
static bool is_own_origin(const struct request *request, struct span origin) {
    if (origin.length == 0)
        return false;
    return span_equals(origin, request->host) ||
           span_is(span_of(request_header(request, "Sec-Fetch-Site")), "same-origin") ||
           span_is(span_of(request_header(request, "X-Requested-With")), "wdsmock") ||
           span_equals(origin, request_forwarded_host(request));
}

static bool refuse(const struct request *request, struct reply *reply, const char *challenge,
                   const char *reason) {
    reply->error_code = challenge ? MHD_HTTP_UNAUTHORIZED : MHD_HTTP_FORBIDDEN;
    if (challenge)
        reply_header(reply, "WWW-Authenticate", challenge);
    return FAIL(request->call.diag, "%s", reason);
}

static bool check_auth(const struct request *request, struct reply *reply) {
    static const char challenge[] = "Basic realm=\"wdsmock\", charset=\"UTF-8\"";
    if (!request->settings->auth || has_basic_credentials(request))
        return true;
    if (!request_header(request, "Authorization"))
        request->operation->event.outcome = OUTCOME_NO_CREDENTIALS;
    if (credentials(request, "Basic ").start)
        return refuse(request, reply, challenge, "the user or the password is wrong");
    return refuse(request, reply, challenge,
                  "this server runs with --auth, so it needs Basic credentials");
}

/* Whoever owns a name can point it at this machine, and their page is then of our own origin. They
 * would still lack the admin token. */
static bool check_host(const struct request *request, struct span authority, struct reply *reply) {
    const struct http_settings *settings = request->settings;
    struct span name = url_host_name(authority);
    if ((settings->admin_token && request_is_for_mock(request)) || url_host_is_private(name) ||
        url_host_is_allowed(name, settings->allowed_hosts))
        return true;
    reply->error_code = MHD_HTTP_FORBIDDEN;
    return FAIL(request->call.diag,
                "the host name \"%.*s\" is refused, to prevent DNS rebinding; if the name is "
                "yours, allow it with --allowed-host",
                SPAN_ARGS(name));
}

/* An image or a frame has no Origin, but its GET would move a script. A link that the user has
 * clicked is spared. */
static bool is_embedded_by_another_site(const struct request *request) {
    return span_is(span_of(request_header(request, "Sec-Fetch-Site")), "cross-site") &&
           !request_header(request, "Sec-Fetch-User");
}

bool access_check_origin(const struct request *request, struct reply *reply) {
    if (request->area == AREA_PAGE || (request->trusted_origin && request->area != AREA_CONTROL))
        return true;
    const char *header = request_header(request, "Origin");
    struct span origin = header ? url_split(header).authority : (struct span){0};
    if (header ? url_host_is_allowed(url_host_name(origin), request->settings->allowed_hosts)
               : !is_embedded_by_another_site(request))
        return true;
    if (is_own_origin(request, origin))
        return check_host(request, origin, reply);
    return refuse(request, reply, NULL,
                  "a request from a web page with another Origin is refused; if the page is yours, "
                  "allow its host with --allowed-host");
}

static bool check_admin_token(const struct request *request, struct reply *reply) {
    const char *token = request->settings->admin_token;
    if (!token || is_secret(credentials(request, "Bearer "), span_of(token)))
        return true;
    return refuse(request, reply, "Bearer realm=\"wdsmock\"",
                  "the control routes need the --admin-token, as a Bearer token in Authorization");
}

bool access_is_granted(const struct request *request, struct reply *reply) {
    if (request->area == AREA_SERVICE)
        return check_auth(request, reply);
    if (request->area != AREA_CONTROL)
        return true;
    return check_host(request, request->host, reply) && check_admin_token(request, reply);
}

enum { LONGEST_ORIGIN = 300, LONGEST_HEADER_LIST = 2048 };

static bool can_echo(const char *value, size_t longest) {
    return value && *value && strlen(value) < longest && unicode_is_printable(value);
}

const char *access_trusted_origin(const struct request *request) {
    const char *origin = request_header(request, "Origin");
    if (!can_echo(origin, LONGEST_ORIGIN))
        return NULL;
    struct span name = url_host_name(url_split(origin).authority);
    if (url_host_is_loopback(name) || url_host_is_allowed(name, request->settings->allowed_hosts))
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

void access_add_cors_headers(const struct request *request, struct reply *reply) {
    const char *origin = request->trusted_origin;
    if (!origin)
        return;
    reply_header(reply, "Access-Control-Allow-Origin", origin);
    reply_header(reply, "Access-Control-Allow-Credentials", "true");
    reply_header(reply, "Vary", "Origin");
    if (reply->code != 200 || reply->scripted_headers.count)
        reply_header(reply, "Access-Control-Expose-Headers", exposed_names(request, reply));
}

void access_add_preflight_headers(const struct request *request, struct reply *reply) {
    const char *asked = request_header_list(request, "Access-Control-Request-Headers");
    reply_header(reply, "Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, OPTIONS");
    reply_header(reply, "Access-Control-Allow-Headers",
                 can_echo(asked, LONGEST_HEADER_LIST) ? asked : "Authorization, *");
}
