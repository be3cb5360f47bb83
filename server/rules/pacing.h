/* How soon a client asks the same thing again. */
#ifndef SERVER_RULES_PACING_H
#define SERVER_RULES_PACING_H

#include "server/rules/clock.h"
#include "server/rules/findings.h"

/* Zeroed: not asked yet. */
struct pacing {
    wds_date told_at;    /* when the last Retry-After was sent */
    wds_date not_before; /* and the time that it asked for */
    uint64_t early_asks; /* those that came sooner */
    wds_date second_began;
    uint32_t polls_in_second, most_in_a_second;
    struct request_mark first_early, first_too_many;
};

void pacing_note_ask(struct pacing *pacing, struct moment moment, struct request_mark request);
/* That ask did not get what its client is waiting for, such as a terminal state. */
void pacing_note_unfinished(struct pacing *pacing, struct moment moment,
                            struct request_mark request);
/* The Retry-After, which may be NULL, of its reply. */
void pacing_note_retry_after(struct pacing *pacing, const char *retry_after, struct moment moment,
                             int32_t delay_ms);
/* The client never got that reply. */
void pacing_note_unheard(struct pacing *pacing);

/* `asks` names them in a message, as "its polls" does. */
void pacing_check(const struct pacing *pacing, const char *asks, struct finding_sink sink);

#endif
