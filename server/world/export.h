/* All that a tenant sees, as one canonical {"Tasks": [...]} in load order. */
#ifndef SERVER_WORLD_EXPORT_H
#define SERVER_WORLD_EXPORT_H

#include "contract/text/ascii.h"
#include "server/world/world.h"

/* `write` gets the text a fixture at a time. */
bool export_tenant(const struct world *world, const char *tenant,
                   void (*write)(void *context, struct span text), void *context,
                   struct faults *faults);

#endif
