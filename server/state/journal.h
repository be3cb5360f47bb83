/* The newest requests of each tenant, within one budget for all. When that is spent, one of the
 * tenants that hold the most loses its oldest. No count depends on the journal. A client that
 * leaves during a delay is excused only while its request is still here. */
#ifndef SERVER_STATE_JOURNAL_H
#define SERVER_STATE_JOURNAL_H

#include "server/rules/outcome.h"
#include "util/queue.h"

/* One tenant's requests, indexed from 0. A zeroed one is empty. */
struct journal {
    struct journal_entry **ring;
    size_t capacity;      /* 0, or a power of two */
    uint64_t oldest, end; /* the indexes that it still holds */
    uint64_t lost;        /* requests that there was no memory for */
    size_t cost;          /* in the budget */
    struct queue_link in_rank;
};

enum { JOURNAL_RANKS = 32 };

/* A zeroed one is unspent. */
struct journal_budget {
    size_t spent;
    struct queue ranks[JOURNAL_RANKS]; /* the journals, by the highest bit of their cost */
};

/* Copies the texts. */
void journal_add(struct journal *journal, struct journal_budget *budget,
                 const struct logged_request *request);
/* The index of the first request that it holds of this number or a later one; else its end. */
uint64_t journal_find(const struct journal *journal, uint64_t number);
/* The number of the marked request; 0 if the journal does not hold it for certain. */
uint64_t journal_number_of(const struct journal *journal, struct request_mark mark);
/* The texts are put in `copy`. False if it does not hold that request, or without memory. */
bool journal_read(struct logged_request *out, const struct journal *journal, uint64_t index,
                  struct buffer *copy);
/* Notes that the reply to a request that it holds was never sent. */
void journal_note_unsent(const struct journal *journal, uint64_t index);

/* Gives its cost back. After this, it can only be freed. */
void journal_leave_budget(struct journal *journal, struct journal_budget *budget);
void journal_free(struct journal *journal);

#endif
