#include "server/http/access.h"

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

static bool is_own_origin(const struct request *request) {
    const char *origin = request_header(request, "Origin");
    const char *host = request_header(request, "Host");
    if (!origin)
        return true;
    struct span authority = url_split(origin).authority;
    return host && authority.length && span_is(authority, host);
}

static bool refuse(const struct request *request, struct reply *reply, const char *challenge,
                   const char *reason) {
    reply->outcome.code = challenge ? MHD_HTTP_UNAUTHORIZED : MHD_HTTP_FORBIDDEN;
    if (challenge)
        reply_header(reply, "WWW-Authenticate", challenge);
    return FAIL(request->call.diag, "%s", reason);
}

static bool check_auth(const struct request *request, struct reply *reply) {
    static const char challenge[] = "Basic realm=\"wdsmock\", charset=\"UTF-8\"";
    if (!request->settings->auth || has_basic_credentials(request))
        return true;
    if (credentials(request, "Basic ").start)
        return refuse(request, reply, challenge, "the user or the password is wrong");
    return refuse(request, reply, challenge,
                  "this server runs with --auth, so it needs Basic credentials");
}

static bool check_origin(const struct request *request, struct reply *reply) {
    if (is_own_origin(request))
        return true;
    return refuse(request, reply, NULL,
                  "the control routes refuse a request whose Origin is another site");
}

static bool check_admin_token(const struct request *request, struct reply *reply) {
    const char *token = request->settings->admin_token;
    if (!token || is_secret(credentials(request, "Bearer "), span_of(token)))
        return true;
    return refuse(request, reply, "Bearer realm=\"wdsmock\"",
                  "the control routes need the --admin-token, as Authorization: Bearer TOKEN");
}

bool access_is_granted(const struct request *request, enum area area, struct reply *reply) {
    if (area == AREA_SERVICE)
        return check_auth(request, reply);
    if (area == AREA_CONTROL)
        return check_origin(request, reply) && check_admin_token(request, reply);
    if (area == AREA_PAGE)
        return check_origin(request, reply);
    return true;
}
