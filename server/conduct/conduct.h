/* Judging what a client does. The service says what happened: one event for each request, and the
 * effects of its work. Only this folder decides what is a finding, a warning or a remark.
 *
 * Nothing here locks, reads a clock or looks anything up. Make every call with the state's lock. */
#ifndef SERVER_CONDUCT_CONDUCT_H
#define SERVER_CONDUCT_CONDUCT_H

#include "server/conduct/coverage.h"
#include "server/conduct/event.h"
#include "server/conduct/findings.h"
#include "server/rules/clock.h"

#include <jansson.h>

/* What is known of one tenant's client. */
struct conduct {
    struct finding_store findings;
    struct map failed_requests, selectors; /* the counters of requests.c and coverage.c */
};

void conduct_init(struct conduct *conduct, const char *tenant, struct finding_totals *totals);
/* Gives back its share of the totals. After this it can only be reported on, and freed. */
void conduct_leave_totals(struct conduct *conduct);
void conduct_free(struct conduct *conduct);

/* How soon a client asks the same thing again. Zeroed: not asked yet. */
struct pacing {
    wds_date told_at;    /* when the last Retry-After was sent */
    wds_date not_before; /* and the time that it asked for */
    uint64_t early_asks; /* those that came sooner */
    wds_date second_began;
    uint32_t asks_in_second, most_in_a_second;
    uint64_t first_early, first_too_many; /* the numbers of those requests */
};

/* What a client has done with one task in its job's latest run. */
struct run_history {
    bool is_over; /* a later run has begun, and has not come to this task */
    bool was_asked_about;
    struct selector_sets met;
};

/* What one tenant's client has done with one task. Zeroed: nothing. */
struct task_history {
    uint64_t polls;
    uint64_t polls_at_end;      /* those that the last step answered */
    uint64_t times_given_again; /* by a start or a crawl, after which a poll is due */
    uint64_t last_poll;         /* its number */
    bool was_asked_about;       /* by any request, even one that failed */
    struct pacing pacing;
    uint64_t deferred_calls; /* a bit for each crawl or scrape whose last reply was 202 */
    uint64_t last_deferred;  /* the number of the last such request */
    struct selector_sets met;
    struct run_history run;
};

/* An event, with what the rules need to know of it that the journal does not keep. */
struct observation {
    struct conduct *conduct;
    const struct event *event; /* zeroed for work that no request to the service caused */
    struct moment moment;
    struct task_view task;   /* the event's */
    const char *retry_after; /* of the reply, or NULL */
    int32_t delay_ms;        /* of the reply */
    bool is_last_step;       /* of the script that gave the reply */

    /* The rules' own. They start at zero. */
    rule_set warned;                    /* the rules that one event breaks only once */
    struct selector_coverage *selector; /* of a crawl */
};

enum effect_kind {
    EFFECT_CONFIG_IGNORED,   /* `text` says what, of the JobConfig of the job `name` */
    EFFECT_TASK_REMOVED,     /* `task`, by a start FromScratch */
    EFFECT_TASK_GIVEN_AGAIN, /* `task`, by a crawl, or by a start that says Continue */
    EFFECT_TASK_CONTINUED,   /* the same, by a start that has no Restart */
    EFFECT_DOWNLOAD_BLOCKED, /* of `task`; `text` says by which setting */

    EFFECT_SELECTED,       /* the selector `text` found `count` values, of any attribute `name` */
    EFFECT_LINKS_OFF_HOST, /* a crawl left such links out */
    EFFECT_LINKS_NOT_HTTP,

    /* For these, `name` is the crawler. */
    EFFECT_BATCH_TAKEN,       /* `document` */
    EFFECT_BATCH_IGNORED,     /* of `count` items, as it came in mid-run */
    EFFECT_BATCH_OVERWRITTEN, /* a dispatcher's, of `count` items, before it began */
    EFFECT_ITEMS_SKIPPED,     /* `count` of `document`, since in_progressing_id is `text` */
    EFFECT_DOCUMENT_FAULTY    /* `text` says how */
};

/* Something that the work of a request, or of a Runner, did besides the reply. */
struct effect {
    enum effect_kind kind;
    struct task_view task;
    const char *text, *name;
    size_t count;
    const json_t *document; /* a Runner's Task */
    /* Of a selector that found nothing. */
    const char *missed_namespace; /* of an XML element that it would have found but for that */
    bool has_next_link;           /* its page links to a next page */
};

void conduct_observe(struct observation *seen);
void conduct_observe_effect(struct observation *seen, const struct effect *effect);
/* After the effects of a crawl whose reply is whole, if they have set seen->selector: for each task
 * that it gave. */
void conduct_observe_link(struct observation *seen, struct task_history *given);
/* The client never got the reply of an event that was observed earlier. */
void conduct_observe_disconnect(struct observation *seen);

/* The task is being replaced, and its history begins again. What the client did wrong stays, and
 * what it left undone is forgiven, since a test may swap a script half-way. A task that `goes_on`
 * is only a new copy of the same source, so the client is still bound by any Retry-After. */
void conduct_restart_task(struct conduct *conduct, const struct task_view *task, bool goes_on);
/* The task's job begins a new run, so its remarks and its run_history are out of date. */
void conduct_end_run(struct conduct *conduct, const struct task_view *task);
/* A test has changed its fixtures, so what was refused before may be there now. */
void conduct_forget_failures(struct conduct *conduct);

/* A report is the stored findings, and then those that these calls work out. */

/* Once. */
void conduct_report_links(const struct conduct *conduct, struct finding_sink sink);
/* For each task that has a history. */
void conduct_report_polls(const struct task_view *task, bool is_current, struct finding_sink sink);
/* For each task that nobody has used. */
void conduct_report_unused(const struct task_view *task, struct finding_sink sink);
/* For each of the tenant's own tasks, and then once. `jobs` starts zeroed. Its records are in
 * `arena`, which records any lack of memory. */
void conduct_count_toward_job(struct map *jobs, const struct task_view *task, struct arena *arena);
void conduct_report_jobs(const struct map *jobs, struct finding_sink sink);

/* What one connection has been used for. It starts zeroed, and only the HTTP thread uses it. */
struct connection_history {
    struct idle_connections *idle; /* those that it is one of, or NULL */
    bool was_in_burst;
};

/* The reply to the connection's first request is going out. `all_idle` is the server's, and starts
 * zeroed. `newest` is the number of the last connection to have opened. */
void conduct_observe_first_reply(struct observation *seen, struct map *all_idle,
                                 struct connection_history *connection, uint64_t newest);
/* The tenant that conduct_observe_idle_end is about; NULL if that call is not needed. */
const char *conduct_tenant_of(const struct connection_history *connection);
/* The connection has closed, or else has begun another request. `conduct` is NULL if the tenant has
 * gone. */
void conduct_observe_idle_end(struct conduct *conduct, struct map *all_idle,
                              struct connection_history *connection, bool has_closed);

#endif
