#include "server/web/select/search.h"

#include <stdlib.h>

void search_fail_steps(struct search *search) {
    if (!search->failed)
        FAIL_AS(search->diag, CAUSE_UNPROCESSABLE,
                "selecting on this page takes more than the limit of %d steps for one request",
                MAX_SELECTOR_STEPS);
    search->failed = true;
}

void search_fail_size(struct search *search) {
    if (!search->failed)
        FAIL_AS(search->diag, CAUSE_UNPROCESSABLE,
                "the result is larger than the limit of %zu MiB or %d values for one request",
                MAX_RESULT_BYTES / MIB, MAX_RESULT_VALUES);
    search->failed = true;
}

void search_fail_memory(struct search *search) {
    if (!search->failed)
        FAIL_NO_MEMORY(search->diag);
    search->failed = true;
}

void *search_alloc(struct search *search, size_t size) {
    if (!search_charge(search, size / BYTES_PER_STEP))
        return NULL;
    void *memory = calloc(1, size);
    if (!memory)
        search_fail_memory(search);
    return memory;
}

enum { FIRST_CAPACITY = 8, STEPS_TO_ALLOCATE = 8, STEPS_TO_SORT_A_NODE = 24 };

static bool grow(struct node_list *list, struct search *search) {
    size_t capacity = list->capacity ? list->capacity * 2 : FIRST_CAPACITY;
    /* A step for each byte, so that the limit on steps bounds the memory too. */
    if (!search_charge(search, STEPS_TO_ALLOCATE + (capacity - list->capacity) * sizeof(node_id)))
        return false;
    node_id *items = realloc(list->items, capacity * sizeof(node_id));
    if (!items) {
        search_fail_memory(search);
        return false;
    }
    list->items = items;
    list->capacity = capacity;
    return true;
}

void search_add_node(struct search *search, struct node_list *list, node_id id) {
    if (list->count < list->capacity || grow(list, search))
        list->items[list->count++] = id;
}

void search_add_nodes(struct search *search, struct node_list *list, const struct node_list *more) {
    for (size_t i = 0; i < more->count && search_charge(search, 1); i++)
        search_add_node(search, list, more->items[i]);
}

static int compare_ids(const void *a, const void *b) {
    node_id left = *(const node_id *)a;
    node_id right = *(const node_id *)b;
    return (left > right) - (left < right);
}

void search_sort_nodes(struct search *search, struct node_list *list) {
    if (list->count < 2)
        return;
    size_t in_order = 1;
    while (in_order < list->count && list->items[in_order - 1] <= list->items[in_order])
        in_order++;
    if (in_order < list->count && search_charge(search, list->count * STEPS_TO_SORT_A_NODE))
        qsort(list->items, list->count, sizeof(node_id), compare_ids);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->items[i] != list->items[kept - 1])
            list->items[kept++] = list->items[i];
    list->count = kept;
}
