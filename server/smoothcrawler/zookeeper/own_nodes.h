/* The nodes that this server has made, which are the only ones that it removes. They are noted in
 * the visit's map, whose records free() releases. */
#ifndef SERVER_SMOOTHCRAWLER_ZOOKEEPER_OWN_NODES_H
#define SERVER_SMOOTHCRAWLER_ZOOKEEPER_OWN_NODES_H

#include "server/smoothcrawler/zookeeper/session.h"

/* Performs a NODE_CREATE, after making any parents that are missing. */
enum answer own_nodes_create(const struct visit *visit, struct operation *create);
/* Counts a node that is there already as one that this server made. */
enum answer own_nodes_adopt(const struct visit *visit, const char *path);
/* Removes the node if it is ours and has no children, and then its parents likewise. False if
 * ZooKeeper is away. */
bool own_nodes_remove(const struct visit *visit, const char *path);

#endif
