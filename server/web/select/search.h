/* One selector's search of one page. It counts its work against the request's limit. The first
 * failure is reported and sticks, so a loop needs to test only its own charge. */
#ifndef SERVER_WEB_SELECT_SEARCH_H
#define SERVER_WEB_SELECT_SEARCH_H

#include "server/web/select/dom.h"
#include "util/diagnostics.h"

/* Of one request. A step is about one look at one node. */
enum { MAX_SELECTOR_STEPS = 300000000, MAX_RESULT_VALUES = 2000000 };
#define MAX_RESULT_BYTES (32 * MIB) /* also of one XPath string */

/* Copying or comparing so many bytes at once counts as one step. */
enum { BYTES_PER_STEP = 16 };

struct search {
    const struct dom *dom;
    size_t steps;
    bool failed;
    const char *missed_namespace; /* of an XML element that a name with no prefix did not fit */
    struct diagnostics *diag;
};

void search_fail_steps(struct search *search);
void search_fail_size(struct search *search);
void search_fail_memory(struct search *search);

/* False once the search has failed. */
static inline bool search_charge(struct search *search, size_t steps) {
    search->steps += steps;
    if (search->steps > MAX_SELECTOR_STEPS)
        search_fail_steps(search);
    return !search->failed;
}

/* Zeroed memory for free(), which is charged for; NULL once the search has failed. */
void *search_alloc(struct search *search, size_t size);

/* As dom_attribute, but charged for. */
static inline struct span search_attribute(struct search *search, node_id element,
                                           const char *name) {
    search_charge(search, 2 * (size_t)search->dom->nodes[element].attribute_count);
    return dom_attribute(search->dom, element, name);
}

/* A zeroed list is empty, and free() releases its items. */
struct node_list {
    node_id *items;
    size_t count, capacity;
};

/* Without memory these two fail the search. */
void search_add_node(struct search *search, struct node_list *list, node_id id);
void search_add_nodes(struct search *search, struct node_list *list, const struct node_list *more);
/* Puts the list in document order, with each node once. */
void search_sort_nodes(struct search *search, struct node_list *list);

#endif
