/* The spellings of a URL: as a link gives it, and as the key of its page. Each function gives NULL
 * for what is not an absolute http or https URL, and `arena` records any lack of memory. */
#ifndef SERVER_WEB_ADDRESS_H
#define SERVER_WEB_ADDRESS_H

#include "util/text/url.h"

/* As a browser sends it: scheme and host in lower case, no default port, dot segments or fragment,
 * and at least "/" as the path. The host has no escapes; after it, spaces and non-ASCII do. */
const char *address_normalise(struct arena *arena, const char *url);
/* Where an href or a Location leads from `base`, in that form. */
const char *address_of_link(struct arena *arena, const char *base, const char *link);
/* As in that form, without the port. */
const char *address_host(struct arena *arena, const char *url);
/* Of a URL that is in that form already, so it has a port only if that is not the default. */
static inline struct span address_host_and_port(const struct url *normal) {
    return (struct span){normal->host.start, (size_t)(normal->path.start - normal->host.start)};
}

/* The same for every spelling of one URL. */
const char *address_page_key(struct arena *arena, const char *url);
/* The key of a mirror's file, "//host/file", never NULL but without memory. wget undoes escapes in
 * a file's name, so this is the same however `file`, a path with any query, is escaped. */
const char *address_mirror_key(struct arena *arena, struct span authority, struct span file);
static inline bool address_is_mirror_key(const char *key) { return key[0] == '/' && key[1] == '/'; }

#endif
