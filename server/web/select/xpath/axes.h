/* Finds the nodes on a step's axis that pass its node test. Predicates are left to the caller. */
#ifndef SERVER_WEB_SELECT_XPATH_AXES_H
#define SERVER_WEB_SELECT_XPATH_AXES_H

#include "server/web/select/xpath/syntax.h"

/* What the walks of one evaluation share. */
struct walker {
    const struct dom *dom;
    struct meter *meter;
    struct span *namespaces; /* by the number of a prefix */
    uint32_t *visits;        /* for each node, the latest round that came by it */
    uint32_t round;
};

/* False, and the meter has failed, if the page does not declare one of the prefixes. */
bool axes_start(struct walker *out, const struct xpath *xpath, const struct dom *dom,
                struct meter *meter);
void axes_finish(struct walker *walker);

/* Fills `out` from one node, nearest first, and stops once it has `enough`. */
void axes_walk(struct node_list *out, struct walker *walker, const struct step *step, node_id from,
               size_t enough);
/* Fills the empty `out` from all of these nodes, in document order. It visits no node twice. */
void axes_walk_all(struct node_list *out, struct walker *walker, const struct step *step,
                   const struct node_list *from, size_t enough);

#endif
