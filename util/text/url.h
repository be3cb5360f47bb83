/* URLs by RFC 3986, and their host names. */
#ifndef UTIL_TEXT_URL_H
#define UTIL_TEXT_URL_H

#include "util/diagnostics.h"
#include "util/text/span.h"

#include <stdint.h>

/* Parts of the text, without their delimiters. An absent part has a NULL start. */
struct url {
    struct span scheme, authority, path, query, fragment;
    struct span userinfo, host, port; /* of the authority; an IPv6 host keeps its brackets */
};

struct url url_split(const char *text);
struct url url_split_authority(struct span authority);
/* As written; else 443 for https, and 80 for any other scheme. */
struct span url_port(const struct url *url);
/* The target of `reference` from `base`; NULL without memory. */
const char *url_resolve(struct arena *arena, const char *base, const char *reference);

/* Escapes every byte but the unreserved ones. */
void url_encode(struct buffer *out, struct span text);
/* Escapes only spaces, controls, bytes beyond ASCII and those in `unsafe`. So escapes that are
 * already there survive, unless % is unsafe. */
void url_escape_unsafe(struct buffer *out, struct span text, const char *unsafe);
/* Takes one byte, or one escape, off a text that is not empty. */
char url_next_byte(struct span *text, bool *was_escaped);
/* Decodes once into `out`, which needs text.length + 1 bytes. A % that starts no escape stays as it
 * is. False if the text holds %00. */
bool url_decode(char *out, struct span text);

/* Host names: which belong to the user, which could be anybody's, and which are alike. */

/* The name in "name:port", without a final dot. */
struct span url_host_name(struct span authority);

/* Each of these takes such a name. */
bool url_host_is_loopback(struct span name);
/* An address, or a name that no stranger can register and then point at this machine. */
bool url_host_is_private(struct span name);
bool url_host_is_subdomain(struct span name, const char *domain);
/* An item that starts with a dot allows that domain and all below it. */
bool url_host_is_allowed(struct span name, struct strings allowed);

/* Whether the text can be an item of `allowed`. */
bool url_host_check_allowed(const char *item, struct diagnostics *diag);

/* How many edits apart two names in lower case are, if one may be a mistake for the other. */
#define HOSTS_UNRELATED SIZE_MAX
size_t url_host_distance(const char *a, const char *b);

#endif
