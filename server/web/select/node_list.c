#include "server/web/select/node_list.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 8, STEPS_TO_ALLOCATE = 8, STEPS_TO_SORT_A_NODE = 24 };

static bool grow(struct node_list *list, struct meter *meter) {
    size_t capacity = list->capacity ? list->capacity * 2 : FIRST_CAPACITY;
    /* A step for each byte, so that the limit on steps bounds the memory too. */
    if (!meter_charge(meter, STEPS_TO_ALLOCATE + (capacity - list->capacity) * sizeof(node_id)))
        return false;
    node_id *items = realloc(list->items, capacity * sizeof(node_id));
    if (!items) {
        meter_fail_memory(meter);
        return false;
    }
    list->items = items;
    list->capacity = capacity;
    return true;
}

void node_list_add(struct node_list *list, node_id id, struct meter *meter) {
    if (list->count < list->capacity || grow(list, meter))
        list->items[list->count++] = id;
}

void node_list_add_all(struct node_list *list, const struct node_list *more, struct meter *meter) {
    for (size_t i = 0; i < more->count && meter_charge(meter, 1); i++)
        node_list_add(list, more->items[i], meter);
}

static int compare_ids(const void *a, const void *b) {
    node_id left = *(const node_id *)a;
    node_id right = *(const node_id *)b;
    return (left > right) - (left < right);
}

static bool is_in_order(const struct node_list *list) {
    for (size_t i = 1; i < list->count; i++)
        if (list->items[i - 1] > list->items[i])
            return false;
    return true;
}

void node_list_sort(struct node_list *list, struct meter *meter) {
    if (list->count < 2)
        return;
    if (!is_in_order(list) && meter_charge(meter, list->count * STEPS_TO_SORT_A_NODE))
        qsort(list->items, list->count, sizeof(node_id), compare_ids);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->items[i] != list->items[kept - 1])
            list->items[kept++] = list->items[i];
    list->count = kept;
}

void node_list_free(struct node_list *list) {
    free(list->items);
    *list = (struct node_list){0};
}
