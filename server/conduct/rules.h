/* The rules, by the file that holds them. For this folder only. */
#ifndef SERVER_CONDUCT_RULES_H
#define SERVER_CONDUCT_RULES_H

#include "server/conduct/conduct.h"
#include "server/stated_limits.h"

/* A sink that keeps findings about the event, and about `task`, which may be NULL. */
static inline struct finding_sink sink_about(const struct observation *seen,
                                             const struct task_view *task) {
    struct finding_sink sink = finding_store_sink(&seen->conduct->findings);
    sink.task = task;
    sink.request = seen->event->number;
    return sink;
}

/* Whether the tenant may have one more record in failed_requests or selectors. */
static inline bool has_room_for_counter(const struct conduct *conduct, const struct map *counters) {
    return counters->count < MAX_TENANT_FINDINGS &&
           conduct->findings.totals->counters < MAX_NOTED_FINDINGS;
}

/* Whether the same request will only get the same code again. */
static inline bool is_permanent_error(int code) {
    return code == 400 || code == 401 || code == 403 || code == 404 || code == 410;
}

/* polls.c */
void polls_observe(struct observation *seen);
void polls_observe_disconnect(struct observation *seen);
/* Whether the task has not ended, as far as the client can know. */
bool polls_is_under_way(const struct task_view *task);

/* pacing.c */
void pacing_note_ask(struct pacing *pacing, const struct observation *seen);
/* That ask did not get what its client is waiting for, such as a terminal state. */
void pacing_note_unfinished(struct pacing *pacing, const struct observation *seen);
void pacing_note_retry_after(struct pacing *pacing, const struct observation *seen);
/* The client never got the reply that had the Retry-After. */
void pacing_forget_retry_after(struct pacing *pacing);
/* `asks` names them in a message, as "its polls" does. */
void pacing_report(const struct pacing *pacing, const char *asks, struct finding_sink sink);

/* requests.c */
void requests_observe(struct observation *seen);
void requests_observe_disconnect(struct observation *seen);

/* Each of these four judges its own kinds of effect, and passes over the others. */
void starts_observe_effect(struct observation *seen, const struct effect *effect);
void pages_observe_effect(struct observation *seen, const struct effect *effect);
void coverage_observe_effect(struct observation *seen, const struct effect *effect);
void batches_observe_effect(struct observation *seen, const struct effect *effect);

/* coverage.c: the event is the first request about its task, which has a history. */
void coverage_observe_first_ask(const struct observation *seen);

/* pages.c */
void pages_observe(struct observation *seen);
void pages_observe_disconnect(struct observation *seen);

#endif
