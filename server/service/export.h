/* All that a tenant sees, as one canonical {"Tasks": [...]} in load order. */
#ifndef SERVER_SERVICE_EXPORT_H
#define SERVER_SERVICE_EXPORT_H

#include "server/state/state.h"
#include "util/text/span.h"

/* `write` gets the text a fixture at a time. */
bool export_tenant(const struct world *world, const char *tenant,
                   void (*write)(void *context, struct span text), void *context,
                   struct diagnostics *diag);

#endif
