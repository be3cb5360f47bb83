/* Counts the work of a selector against the request's limit. The first failure is reported and
 * sticks, so a loop needs to test only its own charge. */
#ifndef SERVER_WEB_SELECT_METER_H
#define SERVER_WEB_SELECT_METER_H

#include "server/web/select/select_limits.h"
#include "util/diagnostics.h"

/* Copying or comparing so many bytes at once counts as one step. */
enum { BYTES_PER_STEP = 16 };

struct meter {
    size_t steps;
    bool failed;
    struct diagnostics *diag;
};

void meter_fail_steps(struct meter *meter);
void meter_fail_size(struct meter *meter);
void meter_fail_memory(struct meter *meter);
/* Zeroed memory for free(), which is charged for; NULL once the meter has failed. */
void *meter_alloc(struct meter *meter, size_t size);

/* False once the meter has failed. */
static inline bool meter_charge(struct meter *meter, size_t steps) {
    meter->steps += steps;
    if (meter->steps > MAX_SELECTOR_STEPS)
        meter_fail_steps(meter);
    return !meter->failed;
}

#endif
