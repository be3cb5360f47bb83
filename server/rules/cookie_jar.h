/* Cookie parsing, storage and matching by RFC 6265. There is no public suffix list: only a Domain
 * without a dot is refused as too wide. */
#ifndef SERVER_RULES_COOKIE_JAR_H
#define SERVER_RULES_COOKIE_JAR_H

#include "contract/wdscontract.h"
#include "util/buffer.h"
#include "util/text/url.h"

/* Set `arena`, which records any lack of memory; the rest starts at zero. */
struct cookie_jar {
    struct arena *arena;
    struct buffer entries;
};

/* The cookie of one Set-Cookie value that `url` sent at `now`, with its Domain, Path and Expires
 * worked out; NULL if the value is to be ignored. *host_only tells that it had no Domain. */
const wds_cookie *cookie_parse(struct arena *arena, struct span text, const struct url *url,
                               wds_date now, bool *host_only);

/* Keeps the cookie, if `url` may set it. A cookie with no Domain or Path takes the URL's. */
void cookie_jar_store(struct cookie_jar *jar, const wds_cookie *cookie, bool host_only,
                      const struct url *url);
/* The cookies that a request to `url` carries at `now`: longer paths first, then older first. */
wds_cookie_list cookie_jar_select(struct cookie_jar *jar, const struct url *url, wds_date now);
/* Every cookie that is still alive at `now`. A Domain that covers subdomains starts with a dot. */
wds_cookie_list cookie_jar_save(const struct cookie_jar *jar, wds_date now);
/* Puts such a list, which it borrows, into an empty jar. */
void cookie_jar_restore(struct cookie_jar *jar, wds_cookie_list saved);
/* Leaves the jar empty, and fit for use. */
void cookie_jar_free(struct cookie_jar *jar);

#endif
