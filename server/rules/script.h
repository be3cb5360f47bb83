/* A task's script, and where one tenant is in it. */
#ifndef SERVER_RULES_SCRIPT_H
#define SERVER_RULES_SCRIPT_H

#include "contract/fixture.h"

struct script {
    const struct step_plan *steps;
    size_t step_count;
    struct expectation expect;
    bool has_steps_key; /* it was written with Steps, not as a single status */
};

/* Zeroed: not polled yet. */
struct script_position {
    size_t step;      /* the one that answered the last poll */
    uint64_t served;  /* how many polls that step has answered */
    wds_date started; /* the time of the first of them */
};

/* The step that a poll at `now` would get. No step is ever skipped, since each lasts from the first
 * poll that it answers. */
size_t script_peek(const struct script_position *position, const struct script *script,
                   wds_date now);
/* The same, and counts the poll. */
size_t script_poll(struct script_position *position, const struct script *script, wds_date now);
/* How long the step that answered last will go on doing so; 0 unless Seconds say that. */
double script_seconds_left(const struct script_position *position, const struct script *script,
                           wds_date now);

/* How a crawl or a scrape moves a script. */
enum script_move {
    SCRIPT_PEEK,
    SCRIPT_ONE_POLL,
    SCRIPT_PASS_POLLS /* and then on, through unfinished steps that last for Polls */
};

static inline bool script_is_handled(const struct step_plan *plan) {
    return plan->kind == STEP_STATUS && plan->state == WDS_STATE_HANDLED;
}

/* Whether the step gives a terminal state, in a reply that is whole. */
static inline bool script_tells_the_end(const struct step_plan *plan) {
    return plan->kind == STEP_STATUS && wds_state_is_terminal(plan->state) &&
           plan->cut_after_bytes == NOT_SET;
}

/* Whether the step is Created or InProgress. */
bool script_is_unfinished(const struct step_plan *plan);
/* Moves on through such steps, as SCRIPT_PASS_POLLS does, and returns the step that it stops at. */
size_t script_pass_polls(struct script_position *position, const struct script *script,
                         wds_date now);

/* The last step that is a status; NULL if none is. */
const struct step_plan *script_last_status(const struct script *script);

#endif
