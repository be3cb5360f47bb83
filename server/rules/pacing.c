#include "server/rules/pacing.h"

#include "contract/text/dates.h"

#include <inttypes.h>

enum { POLLS_ALLOWED_IN_A_SECOND = 20 };

/* The timers of some runtimes fire a little early. */
#define TIMER_SLACK (WDS_TICKS_PER_SEC / 200)

void pacing_note_ask(struct pacing *pacing, struct moment moment, struct request_mark request) {
    if (moment.now >= pacing->told_at && moment.now < pacing->not_before) {
        if (pacing->early_asks == 0)
            pacing->first_early = request;
        pacing->early_asks++;
    }
    pacing->not_before = 0;
}

void pacing_note_unfinished(struct pacing *pacing, struct moment moment,
                            struct request_mark request) {
    if (moment.client_time - pacing->second_began >= WDS_TICKS_PER_SEC - TIMER_SLACK) {
        pacing->second_began = moment.client_time;
        pacing->polls_in_second = 0;
    }
    pacing->polls_in_second++;
    if (pacing->polls_in_second <= pacing->most_in_a_second)
        return;
    pacing->most_in_a_second = pacing->polls_in_second;
    if (pacing->most_in_a_second == POLLS_ALLOWED_IN_A_SECOND + 1)
        pacing->first_too_many = request;
}

void pacing_note_retry_after(struct pacing *pacing, const char *retry_after, struct moment moment,
                             int32_t delay_ms) {
    wds_date sent = clock_after_delay(moment, delay_ms);
    double seconds = date_retry_after_seconds(retry_after, sent);
    if (seconds <= 0)
        return;
    pacing->told_at = sent;
    pacing->not_before = date_add_seconds(sent, seconds) - (moment.clock_runs ? TIMER_SLACK : 0);
}

void pacing_note_unheard(struct pacing *pacing) { pacing->not_before = 0; }

void pacing_check(const struct pacing *pacing, const char *asks, struct finding_sink sink) {
    if (pacing->early_asks)
        finding_report(finding_at(sink, pacing->first_early), RULE_IGNORED_RETRY_AFTER,
                       "%" PRIu64 " of %s came sooner than Retry-After allowed", pacing->early_asks,
                       asks);
    if (pacing->most_in_a_second > POLLS_ALLOWED_IN_A_SECOND)
        finding_report(finding_at(sink, pacing->first_too_many), RULE_HOT_LOOP,
                       "%" PRIu32
                       " of %s came within one second; pause between them, and longer each time",
                       pacing->most_in_a_second, asks);
}
