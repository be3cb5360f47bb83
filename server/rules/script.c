#include "server/rules/script.h"

#include "contract/text/dates.h"

static bool step_is_over(const struct script_position *position, const struct step_plan *plan,
                         wds_date now) {
    if (plan->polls == NOT_SET)
        return now >= date_add_seconds(position->started, plan->seconds);
    return position->served >= (uint64_t)plan->polls;
}

size_t script_peek(const struct script_position *position, const struct script *script,
                   wds_date now) {
    size_t step = position->step;
    if (position->served == 0 || step + 1 == script->step_count)
        return step;
    return step_is_over(position, &script->steps[step], now) ? step + 1 : step;
}

size_t script_poll(struct script_position *position, const struct script *script, wds_date now) {
    size_t step = script_peek(position, script, now);
    if (step != position->step || position->served == 0)
        *position = (struct script_position){.step = step, .started = now};
    position->served++;
    return step;
}

double script_seconds_left(const struct script_position *position, const struct script *script,
                           wds_date now) {
    const struct step_plan *plan = &script->steps[position->step];
    bool is_last = position->step + 1 == script->step_count;
    if (position->served == 0 || is_last || plan->polls != NOT_SET ||
        step_is_over(position, plan, now))
        return 0;
    return (double)(date_add_seconds(position->started, plan->seconds) - now) / WDS_TICKS_PER_SEC;
}

bool script_is_unfinished(const struct step_plan *plan) {
    return plan->kind == STEP_STATUS && !wds_state_is_terminal(plan->state);
}

size_t script_pass_polls(struct script_position *position, const struct script *script,
                         wds_date now) {
    while (position->step + 1 < script->step_count) {
        const struct step_plan *plan = &script->steps[position->step];
        if (!script_is_unfinished(plan) || plan->polls == NOT_SET)
            break;
        *position =
            (struct script_position){.step = position->step + 1, .served = 1, .started = now};
    }
    return position->step;
}

const struct step_plan *script_last_status(const struct script *script) {
    for (size_t i = script->step_count; i > 0; i--)
        if (script->steps[i - 1].kind == STEP_STATUS)
            return &script->steps[i - 1];
    return NULL;
}
