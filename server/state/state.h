/* Everything that one server knows. Nothing in this folder knows HTTP, SQL or workers.
 *
 * Two things keep threads apart. The state's lock guards all that a poll touches, and is only ever
 * held briefly. A tenant's turn, which server/service/ gives to one piece of work at a time, guards
 * the rest of that tenant. A tenant's layer changes only with both, so either is enough to read it.
 * The base set changes only with the lock, and while no tenant's turn is under way. A function that
 * needs the lock asserts it, and the service asserts the turn. */
#ifndef SERVER_STATE_STATE_H
#define SERVER_STATE_STATE_H

#include "server/conduct/conduct.h"
#include "server/state/journal.h"
#include "server/state/layer.h"
#include "util/queue.h"
#include "util/threads/lock.h"

#include <time.h>

struct tenant {
    struct map_link link;
    uint64_t serial; /* never 0, and never used again */
    struct layer changes;
    bool was_restored; /* from --db, when the server started */

    /* Under the lock. */
    const struct layer *incoming; /* a change that shows already, and is moving into `changes` */
    struct map progress;
    struct clock clock;
    struct map routes; /* of struct route_progress */
    struct journal journal;
    struct conduct conduct;
    /* All of its requests were refused. It only keeps them, and does not count as live. */
    bool is_provisional;
    char *failure;           /* the message of its test, if that has failed; else NULL */
    uint64_t failure_number; /* ascends */
    wds_date last_used;      /* by state_now */
    struct queue_link in_idle_order;

    /* In its turn. */
    struct map crawlers; /* of struct crawler_progress */
    struct map jars;     /* of struct job_jar */
};

struct state {
    struct store *private_store; /* for what is built in, --fixtures and --site */
    struct store *store;         /* for changes: the file of --db, or else the private store */
    struct base base;
    struct entry *default_match;           /* for a URL that no Match fits */
    struct job_settings *default_settings; /* for a task that is of no job */
    struct cache replies, parsed_pages;
    wds_date date_of_boot, date_of_start; /* of the machine, and of the server */
    bool keeps_findings;

    struct lock lock; /* guards all below */
    struct map tenants;
    struct queue idle_order; /* the same tenants, the longest idle first */
    size_t provisional_count;
    uint64_t last_serial, last_failure_number;
    struct journal_budget journal_budget;
    atomic_uint_fast64_t last_request_number;
    struct finding_totals finding_totals;
    struct finding_store findings_of_reset_tenants; /* these two if it keeps findings */
    struct map coverage_of_reset_tenants;
};

/* Whether changes outlast the process. */
static inline bool state_has_file(const struct state *state) {
    return state->store != state->private_store;
}

static inline int64_t state_read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * WDS_TICKS_PER_SEC + now.tv_nsec / 100;
}

/* The real time. It never goes back. */
static inline wds_date state_now(const struct state *state) {
    return state->date_of_boot + state_read_clock(CLOCK_MONOTONIC);
}

/* Call it for each item of a long loop that holds the lock, to let polls in now and then. */
static inline void state_yield(struct state *state, size_t items_done) {
    enum { ITEMS_AT_A_TIME = 128 };
    assert(lock_is_held(&state->lock));
    if (items_done % ITEMS_AT_A_TIME == 0)
        lock_yield(&state->lock);
}

#endif
