#include "server/rules/script.h"

#include "contract/text/dates.h"

size_t script_peek(const struct script_position *position, const struct outline *task,
                   wds_date now) {
    if (position->served == 0 || position->step + 1 == task->step_count)
        return position->step;
    const struct step_plan *plan = &task->steps[position->step].plan;
    bool is_over = plan->polls == NOT_SET
                       ? now >= date_add_seconds(position->started, plan->seconds)
                       : position->served >= (uint64_t)plan->polls;
    return position->step + is_over;
}

size_t script_poll(struct script_position *position, const struct outline *task, wds_date now) {
    size_t step = script_peek(position, task, now);
    if (step != position->step || position->served == 0)
        *position = (struct script_position){step, 0, now};
    position->served++;
    return step;
}
