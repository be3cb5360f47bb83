/* Host names: which belong to the user, which could be anybody's, and which are alike. */
#ifndef UTIL_TEXT_HOSTS_H
#define UTIL_TEXT_HOSTS_H

#include "util/diagnostics.h"
#include "util/text/span.h"

#include <stdint.h>

/* The name in "name:port", without a final dot. */
struct span host_name_of(struct span authority);

/* Each of these takes such a name. */
bool host_is_loopback(struct span name);
/* An address, or a name that no stranger can register and then point at this machine. */
bool host_is_private(struct span name);
bool host_is_subdomain(struct span name, const char *domain);
/* An item that starts with a dot allows that domain and all below it. */
bool host_is_allowed(struct span name, struct strings allowed);

/* Whether the text can be an item of `allowed`. */
bool host_check_allowed(const char *item, struct diagnostics *diag);

/* How many edits apart two names in lower case are, if one may be a mistake for the other. */
#define HOSTS_UNRELATED SIZE_MAX
size_t host_distance(const char *a, const char *b);

#endif
