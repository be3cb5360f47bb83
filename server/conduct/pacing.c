/* ignored-retry-after and hot-loop, for a task's polls and for the repeats of a failed request. */
#include "server/conduct/rules.h"

#include "contract/text/dates.h"

#include <inttypes.h>

enum { ASKS_ALLOWED_IN_A_SECOND = 20 };

/* The timers of some runtimes fire a little early. */
#define TIMER_SLACK (WDS_TICKS_PER_SEC / 200)

void pacing_note_ask(struct pacing *pacing, const struct observation *seen) {
    wds_date now = seen->moment.now;
    if (now >= pacing->told_at && now < pacing->not_before) {
        if (pacing->early_asks == 0)
            pacing->first_early = seen->event->number;
        pacing->early_asks++;
    }
    pacing->not_before = 0;
}

void pacing_note_unfinished(struct pacing *pacing, const struct observation *seen) {
    wds_date now = seen->moment.client_time;
    if (now - pacing->second_began >= WDS_TICKS_PER_SEC - TIMER_SLACK) {
        pacing->second_began = now;
        pacing->asks_in_second = 0;
    }
    pacing->asks_in_second++;
    if (pacing->asks_in_second <= pacing->most_in_a_second)
        return;
    pacing->most_in_a_second = pacing->asks_in_second;
    if (pacing->most_in_a_second == ASKS_ALLOWED_IN_A_SECOND + 1)
        pacing->first_too_many = seen->event->number;
}

void pacing_note_retry_after(struct pacing *pacing, const struct observation *seen) {
    if (!seen->retry_after)
        return;
    wds_date sent = clock_after_delay(seen->moment, seen->delay_ms);
    double seconds = date_retry_after_seconds(seen->retry_after, sent);
    if (seconds <= 0)
        return;
    pacing->told_at = sent;
    pacing->not_before =
        date_add_seconds(sent, seconds) - (seen->moment.clock_runs ? TIMER_SLACK : 0);
}

void pacing_forget_retry_after(struct pacing *pacing) { pacing->not_before = 0; }

void pacing_report(const struct pacing *pacing, const char *asks, struct finding_sink sink) {
    sink.request = pacing->first_early;
    if (pacing->early_asks)
        finding_report(sink, RULE_IGNORED_RETRY_AFTER,
                       "%" PRIu64 " of %s came sooner than Retry-After allowed", pacing->early_asks,
                       asks);
    sink.request = pacing->first_too_many;
    if (pacing->most_in_a_second > ASKS_ALLOWED_IN_A_SECOND)
        finding_report(sink, RULE_HOT_LOOP,
                       "%" PRIu32 " of %s came within one second; pause between requests, and make "
                       "each pause longer than the last",
                       pacing->most_in_a_second, asks);
}
