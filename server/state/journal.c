#include "server/state/journal.h"

#include "server/stated_limits.h"

#include <stdlib.h>

enum {
    SMALLEST_RING = 8,
    USUAL_SIZE = 384, /* of an event */
    OVERHEAD = 80,    /* of malloc, and of up to four slots in the ring */
    /* No event costs less, so that the budget limits their number too. */
    LEAST_COST = MAX_JOURNAL_BYTES / MAX_JOURNAL_ENTRIES
};

struct journal_slot {
    struct event *event;
    size_t cost;
};

static struct journal_slot *slot_of(const struct journal *journal, uint64_t index) {
    return &journal->ring[index & (journal->capacity - 1)];
}

static bool resize_ring(struct journal *journal, size_t capacity) {
    struct journal_slot *ring = malloc(capacity * sizeof *ring);
    if (!ring)
        return false;
    for (uint64_t index = journal->oldest; index < journal->end; index++)
        ring[index & (capacity - 1)] = *slot_of(journal, index);
    free(journal->ring);
    journal->ring = ring;
    journal->capacity = capacity;
    return true;
}

/* -1 for an empty journal, which is in no rank. */
static int rank_of(size_t cost) {
    return cost ? JOURNAL_RANKS - 1 - __builtin_clz((uint32_t)cost) : -1;
}

static void set_cost(struct journal *journal, struct journal_budget *budget, size_t cost) {
    int before = rank_of(journal->cost);
    int after = rank_of(cost);
    if (before != after && before >= 0)
        queue_remove(&budget->ranks[before], &journal->in_rank);
    if (before != after && after >= 0)
        queue_append(&budget->ranks[after], &journal->in_rank);
    budget->spent = budget->spent - journal->cost + cost;
    journal->cost = cost;
}

/* One that holds over half as much as any other. */
static struct journal *among_largest(const struct journal_budget *budget) {
    const struct queue *rank = &budget->ranks[JOURNAL_RANKS - 1];
    while (!rank->first)
        rank--;
    return CONTAINER_OF(rank->first, struct journal, in_rank);
}

static void drop_oldest(struct journal *journal, struct journal_budget *budget) {
    struct journal_slot slot = *slot_of(journal, journal->oldest);
    journal->oldest++;
    set_cost(journal, budget, journal->cost - slot.cost);
    free(slot.event);
    if (journal->oldest <
        journal->end) /* the next to go is cold, and a new event gets its memory */
        prefetch_bytes(slot_of(journal, journal->oldest)->event, USUAL_SIZE);
    if (journal->capacity > SMALLEST_RING && journal->end - journal->oldest < journal->capacity / 4)
        resize_ring(journal, journal->capacity / 2);
}

static bool make_slot(struct journal *journal) {
    if (journal->end - journal->oldest < journal->capacity)
        return true;
    return resize_ring(journal, journal->capacity ? journal->capacity * 2 : SMALLEST_RING);
}

void journal_add(struct journal *journal, struct journal_budget *budget,
                 const struct event *event) {
    size_t size;
    struct event *copy = make_slot(journal) ? event_copy(event, &size) : NULL;
    if (!copy) {
        journal->lost++;
        return;
    }
    size_t cost = size + OVERHEAD > LEAST_COST ? size + OVERHEAD : LEAST_COST;
    *slot_of(journal, journal->end) = (struct journal_slot){copy, cost};
    journal->end++;
    set_cost(journal, budget, journal->cost + cost);
    while (budget->spent > MAX_JOURNAL_BYTES)
        drop_oldest(among_largest(budget), budget);
}

uint64_t journal_find(const struct journal *journal, uint64_t number) {
    uint64_t low = journal->oldest;
    uint64_t high = journal->end;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (slot_of(journal, middle)->event->number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct event *journal_at(const struct journal *journal, uint64_t index) {
    return index >= journal->oldest && index < journal->end ? slot_of(journal, index)->event : NULL;
}

struct event *journal_with_number(const struct journal *journal, uint64_t number) {
    struct event *event = journal_at(journal, journal_find(journal, number));
    return event && event->number == number ? event : NULL;
}

void journal_leave_budget(struct journal *journal, struct journal_budget *budget) {
    set_cost(journal, budget, 0);
}

void journal_free(struct journal *journal) {
    for (uint64_t index = journal->oldest; index < journal->end; index++)
        free(slot_of(journal, index)->event);
    free(journal->ring);
}
