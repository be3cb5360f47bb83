/* Showing a change to the base set, in the turn of ALL_TENANTS. For this folder only. */
#ifndef SERVER_SERVICE_BASE_CHANGES_H
#define SERVER_SERVICE_BASE_CHANGES_H

#include "server/service/cluster/members.h"
#include "server/service/service_internal.h"

/* Waits until no tenant's turn is under way, and then shows the whole change at once, which empties
 * it. Polls are answered throughout. `cast` has its crawlers, as players of the default tenant.
 * What it replaces or removes moves into `replaced`. Nothing here can fail. */
void base_changes_show(struct service *service, struct base *change, struct new_members *cast,
                       struct map *replaced);

#endif
