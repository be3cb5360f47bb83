/* Runs each crawler that has a Group as a Runner on a real ZooKeeper, on a thread of its own. */
#ifndef SERVER_SERVICE_CLUSTER_CLUSTER_H
#define SERVER_SERVICE_CLUSTER_CLUSTER_H

#include "server/service/service.h"

struct cluster;

/* Before the service has any other caller. `address` is HOSTS[/chroot]. Later warnings also go to
 * the listener of `diag`. Even after a failure, *out must be stopped and freed. */
bool cluster_start(struct cluster **out, struct service *service, const char *address,
                   struct diagnostics *diag);

/* These three allow NULL. */

/* Returns once every crawler has joined its group, or after a short wait. */
void cluster_wait_for_joining(struct cluster *cluster);
/* Removes the nodes that it made, and ends its thread. Call it before service_stop. */
void cluster_stop(struct cluster *cluster);
/* Call it after service_stop. */
void cluster_free(struct cluster *cluster);

#endif
