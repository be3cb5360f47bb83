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

/* The credentials that follow `scheme` in the Authorization header; a NULL start if there are none.
 */
static struct span credentials(const struct request *request, const char *scheme) {
    struct span header = span_of(request_header(request, "Authorization"));
    return span_starts_with(header, scheme) ? span_trim(span_from(header, strlen(scheme)))
                                            : (struct span){0};
}

static bool has_basic_credentials(const struct request *request) {
    struct span password = span_of(request->settings->auth), user;
    span_split(&password, ':', &user);
    char *given_password = NULL;
    char *given_user = MHD_basic_auth_get_username_password(request->connection, &given_password);
    bool user_fits = is_secret(span_of(given_user), user);
    bool ok = is_secret(span_of(given_password), password) && user_fits && given_user;
    MHD_free(given_user);
    MHD_free(given_password);
    return ok;
}

static bool is_own_origin(const struct request *request) {
    const char *origin = request_header(request, "Origin"), *host = request_header(request, "Host");
    return !origin || (host && url_split(origin).authority.length &&
                       span_is(url_split(origin).authority, host));
}

static bool refuse(const struct request *request, struct reply *reply, const char *challenge,
                   const char *reason) {
    reply->outcome.code = challenge ? MHD_HTTP_UNAUTHORIZED : MHD_HTTP_FORBIDDEN;
    if (challenge)
        reply_header(reply, "WWW-Authenticate", challenge);
    return FAIL(request->call.diag, "%s", reason);
}

bool access_is_granted(const struct request *request, enum area area, struct reply *reply) {
    const struct http_settings *settings = request->settings;
    if (area == AREA_SERVICE && settings->auth && !has_basic_credentials(request))
        return refuse(request, reply, "Basic realm=\"wdsmock\", charset=\"UTF-8\"",
                      credentials(request, "Basic ").start
                          ? "the user or the password is wrong"
                          : "this server runs with --auth, so it needs Basic credentials");
    if ((area == AREA_CONTROL || area == AREA_PAGE) && !is_own_origin(request))
        return refuse(request, reply, NULL,
                      "the control routes refuse a request whose Origin is another site");
    if (area == AREA_CONTROL && settings->admin_token &&
        !is_secret(credentials(request, "Bearer "), span_of(settings->admin_token)))
        return refuse(request, reply, "Bearer realm=\"wdsmock\"",
                      "the control routes need the --admin-token, as Authorization: Bearer TOKEN");
    return true;
}
