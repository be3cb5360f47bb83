/* The newest events of each tenant, within one budget for all. When that is spent, one of the
 * tenants that hold the most loses its oldest. No count and no finding depends on the journal. */
#ifndef SERVER_STATE_JOURNAL_H
#define SERVER_STATE_JOURNAL_H

#include "server/conduct/event.h"
#include "util/queue.h"

/* One tenant's events, indexed from 0. A zeroed one is empty. */
struct journal {
    struct journal_slot *ring;
    size_t capacity;      /* 0, or a power of two */
    uint64_t oldest, end; /* the indexes that it still holds */
    uint64_t lost;        /* events that there was no memory for */
    size_t cost;          /* in the budget */
    struct queue_link in_rank;
};

enum { JOURNAL_RANKS = 32 };

/* A zeroed one is unspent. */
struct journal_budget {
    size_t spent;
    struct queue ranks[JOURNAL_RANKS]; /* the journals, by the highest bit of their cost */
};

/* Keeps a copy. Its number must be higher than any before. */
void journal_add(struct journal *journal, struct journal_budget *budget, const struct event *event);
/* The index of the first event that it holds of this number or a later one; else its end. */
uint64_t journal_find(const struct journal *journal, uint64_t number);
/* These two give NULL if it does not hold that event. */
struct event *journal_at(const struct journal *journal, uint64_t index);
struct event *journal_with_number(const struct journal *journal, uint64_t number);

/* Gives its cost back. After this, it can only be freed. */
void journal_leave_budget(struct journal *journal, struct journal_budget *budget);
void journal_free(struct journal *journal);

#endif
