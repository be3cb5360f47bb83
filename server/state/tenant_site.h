/* A tenant's pages as a struct site, in which a page is a struct entry. It needs the turn. */
#ifndef SERVER_STATE_TENANT_SITE_H
#define SERVER_STATE_TENANT_SITE_H

#include "server/state/state.h"
#include "server/web/site.h"

struct tenant_site {
    struct site site;
    const struct state *state;
    const struct tenant *tenant;
};

/* `out` must stay where it is. */
void tenant_site_init(struct tenant_site *out, const struct state *state,
                      const struct tenant *tenant);

#endif
