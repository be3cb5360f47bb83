/* The rules about how one task was polled. They need only its counters, never the journal. */
#ifndef SERVER_RULES_CONDUCT_H
#define SERVER_RULES_CONDUCT_H

#include "server/rules/findings.h"
#include "server/rules/script.h"

/* What one tenant's polls have done to one task. Zeroed: not polled yet. */
struct polling {
    struct script_position position;
    uint64_t polls;
    uint64_t polls_at_end; /* those that the last step answered */
    uint64_t early_polls;  /* those that came sooner than Retry-After allowed */
    wds_date told_at;      /* when the last Retry-After was sent */
    wds_date not_before;   /* and the time that it asked for */
};

/* Counts a poll at `now`, and returns the step that answers it. */
size_t conduct_count_poll(struct polling *polling, const struct script *script, wds_date now);
/* Notes the Retry-After, which may be NULL, of the reply to that poll. */
void conduct_note_retry_after(struct polling *polling, const struct script *script,
                              const char *retry_after, wds_date now, bool clock_runs);

/* One task of one tenant, to be judged. */
struct polled_task {
    const char *tenant, *id;
    const struct script *script;
    const struct polling *polling;
};

/* What the client did and should not have. */
void conduct_check_excess(const struct polled_task *task, struct finding_sink sink);
/* What it should have done, and so far has not. */
void conduct_check_shortfall(const struct polled_task *task, struct finding_sink sink);

#endif
