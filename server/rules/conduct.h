/* The rules about how one task was polled. They need only its counters, never the journal. */
#ifndef SERVER_RULES_CONDUCT_H
#define SERVER_RULES_CONDUCT_H

#include "server/rules/findings.h"
#include "server/rules/script.h"

/* What one tenant's polls have done to one task. Zeroed: not polled yet. */
struct polling {
    struct script_position position;
    uint64_t polls;
    uint64_t early_polls;         /* those that came between the next two */
    wds_date told_at, not_before; /* when the last Retry-After was sent, and what it asked for */
};

/* Counts a poll at `now`, and returns the step that answers it. */
size_t conduct_count_poll(struct polling *polling, const struct outline *task, wds_date now);

/* What the client did and should not have. */
void conduct_check_excess(const struct polling *polling, const struct outline *task,
                          const char *tenant, struct finding_sink sink);
/* What it should have done, and so far has not. */
void conduct_check_shortfall(const struct polling *polling, const struct outline *task,
                             const char *tenant, struct finding_sink sink);

#endif
