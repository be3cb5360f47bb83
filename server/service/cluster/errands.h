/* What a player needs done in its tenant's turn. */
#ifndef SERVER_SERVICE_CLUSTER_ERRANDS_H
#define SERVER_SERVICE_CLUSTER_ERRANDS_H

#include "server/service/cluster/player.h"
#include "server/service/service.h"

/* Has a worker run player->errand, and then wake the cluster's thread. An errand that fails stays,
 * to be sent again. */
bool errands_send(struct service *service, struct player *player, struct diagnostics *diag);

#endif
