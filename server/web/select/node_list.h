/* A growing list of nodes. A zeroed list is empty. */
#ifndef SERVER_WEB_SELECT_NODE_LIST_H
#define SERVER_WEB_SELECT_NODE_LIST_H

#include "server/web/select/meter.h"
#include "server/web/select/tree.h"

struct node_list {
    node_id *items;
    size_t count, capacity;
};

/* Without memory these two fail the meter. */
void node_list_add(struct node_list *list, node_id id, struct meter *meter);
void node_list_add_all(struct node_list *list, const struct node_list *more, struct meter *meter);
/* Puts the list in document order, with each node once. */
void node_list_sort(struct node_list *list, struct meter *meter);
void node_list_free(struct node_list *list);

#endif
