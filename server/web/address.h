/* The spellings of a URL: as a link gives it, and as the key of its page. Each function gives NULL
 * for what is not an http or https URL, and `arena` records any lack of memory. */
#ifndef SERVER_WEB_ADDRESS_H
#define SERVER_WEB_ADDRESS_H

#include "server/web/encoding.h"
#include "util/text/url.h"

/* The normal form of an absolute URL that a user wrote: the URL standard's, without the fragment.
 * A host that the standard refuses as a name or an address, such as a.1, is only put in lower case.
 */
const char *address_normalise(struct arena *arena, const char *url);
/* Where an href or a Location leads, in normal form. `base` is in normal form, or NULL. `encoding`
 * is that of the link's page, or NULL. */
const char *address_of_link(struct arena *arena, const char *base, const char *link,
                            const struct encoding *encoding);
/* "host" or "host:port", with the host as in the normal form. */
const char *address_authority(struct arena *arena, struct span written);

/* These two take a URL in normal form, which has a port only if that is not the default. */
static inline const char *address_host(struct arena *arena, const char *normal) {
    return normal ? span_copy(arena, url_split(normal).host) : NULL;
}
static inline struct span address_host_and_port(const struct url *normal) {
    return (struct span){normal->host.start, (size_t)(normal->path.start - normal->host.start)};
}

/* The same for every spelling of one URL. */
const char *address_page_key(struct arena *arena, const char *url);
/* The key of a mirror's file, "//host/file", never NULL but without memory. `authority` is as
 * address_authority gives it. wget undoes escapes in a file's name, so the key is the same however
 * `file`, a path with any query, is escaped. */
const char *address_mirror_key(struct arena *arena, struct span authority, struct span file);
static inline bool address_is_mirror_key(const char *key) { return key[0] == '/' && key[1] == '/'; }

#endif
