/* Cookie parsing, storage and matching by RFC 6265. There is no public suffix list: only a Domain
 * without a dot is refused as too wide. */
#ifndef SERVER_RULES_COOKIE_JAR_H
#define SERVER_RULES_COOKIE_JAR_H

#include "contract/wdscontract.h"
#include "util/text/url.h"

/* It owns copies of its cookies. A zeroed one is empty. In each call, `arena` records any lack of
 * memory. */
struct cookie_jar {
    struct buffer entries;
    bool has_caps; /* a browser's, on the size of a cookie and on the cookies of one domain */
};

enum cookie_origin {
    COOKIE_FOR_HOST,   /* from a Set-Cookie with no Domain */
    COOKIE_FOR_DOMAIN, /* from one with a Domain, whose leading dot is off already */
    COOKIE_AS_LISTED   /* from a list of cookies, where a Domain may still have that dot */
};

/* The cookie of one Set-Cookie value that `url` sent at `now`, with its Domain, Path and Expires
 * worked out; NULL if the value is to be ignored. */
const wds_cookie *cookie_parse(struct arena *arena, struct span text, const struct url *url,
                               wds_date now, enum cookie_origin *origin);

/* Keeps the cookie, if `url` may set it. A cookie with no Domain or Path takes the URL's. */
void cookie_jar_store(struct cookie_jar *jar, const wds_cookie *cookie, enum cookie_origin origin,
                      const struct url *url, struct arena *arena);
/* Copies of the cookies that a request to `url` carries at `now`: longer paths first, then older
 * first. */
wds_cookie_list cookie_jar_select(const struct cookie_jar *jar, const struct url *url, wds_date now,
                                  struct arena *arena);
void cookie_jar_drop_expired(struct cookie_jar *jar, wds_date now);
size_t cookie_jar_count(const struct cookie_jar *jar);
/* `out` is empty. */
void cookie_jar_copy(struct cookie_jar *out, const struct cookie_jar *jar, struct arena *arena);
/* Leaves the jar empty, and fit for use. */
void cookie_jar_free(struct cookie_jar *jar);

#endif
