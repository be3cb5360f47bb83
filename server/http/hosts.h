/* Which host names belong to the user, and which could be anybody's. */
#ifndef SERVER_HTTP_HOSTS_H
#define SERVER_HTTP_HOSTS_H

#include "util/diagnostics.h"
#include "util/text/span.h"

/* The name in "name:port", without a final dot. */
struct span host_name_of(struct span authority);

/* Each of these takes such a name. */
bool host_is_loopback(struct span name);
/* An address, or a name that no stranger can register and then point at this machine. */
bool host_is_private(struct span name);
/* An item that starts with a dot allows that domain and all below it. */
bool host_is_allowed(struct span name, struct strings allowed);

/* Whether the text can be an item of `allowed`. */
bool host_check_allowed(const char *item, struct diagnostics *diag);

#endif
