/* A tenant's clock, which tests freeze and advance. A zeroed one shows the real time. */
#ifndef SERVER_RULES_CLOCK_H
#define SERVER_RULES_CLOCK_H

#include "contract/wdscontract.h"

struct clock {
    bool frozen;
    wds_date frozen_at;
    int64_t offset; /* from the real time, while it runs */
};

wds_date clock_read(const struct clock *clock, wds_date real_now);
/* When unfrozen, a clock runs on from the time at which it was frozen. */
void clock_set_frozen(struct clock *clock, bool frozen, wds_date real_now);
void clock_advance(struct clock *clock, double seconds, wds_date real_now);

#endif
