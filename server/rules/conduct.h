/* The rules about how one task was polled. They need only its counters, never the journal. */
#ifndef SERVER_RULES_CONDUCT_H
#define SERVER_RULES_CONDUCT_H

#include "server/rules/pacing.h"
#include "server/rules/script.h"

/* What one tenant's polls have done to one task. Zeroed: not polled yet. */
struct polling {
    struct script_position position;
    uint64_t polls;
    uint64_t polls_at_end;      /* those that the last step answered */
    uint64_t times_given_again; /* by a start or a crawl, after which a poll is due */
    struct request_mark last_poll;
    struct pacing pacing;
};

/* Counts a poll, and returns the step that answers it. */
size_t conduct_count_poll(struct polling *polling, const struct script *script,
                          struct moment moment, struct request_mark request);
/* The client never got the reply to a poll that this step answered. */
void conduct_note_unheard(struct polling *polling, const struct script *script, size_t step);
/* Whether the task has not ended, as far as the client can know. */
bool conduct_is_under_way(const struct polling *polling, const struct script *script);

/* What the client did and should not have. */
void conduct_check_excess(const struct polling *polling, const struct script *script,
                          struct finding_sink sink);
/* What it should have done, and so far has not. */
void conduct_check_shortfall(const struct polling *polling, const struct script *script,
                             struct finding_sink sink);

#endif
