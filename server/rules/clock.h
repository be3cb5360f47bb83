/* A tenant's clock, which tests freeze and advance. A zeroed one shows the real time. */
#ifndef SERVER_RULES_CLOCK_H
#define SERVER_RULES_CLOCK_H

#include "contract/wdscontract.h"

struct clock {
    bool frozen;
    wds_date frozen_at;
    int64_t offset;   /* from the real time, while it runs */
    int64_t advanced; /* in all */
};

/* One instant, as a tenant has it. */
struct moment {
    wds_date now; /* by its clock */
    /* The real time plus every advance: what has passed for a client, even if its sleeps are fake.
     */
    wds_date felt;
    bool clock_runs;
};

wds_date clock_read(const struct clock *clock, wds_date real_now);
struct moment clock_moment(const struct clock *clock, wds_date real_now);
/* When a reply that is ready at this moment goes out, by the clock. */
wds_date clock_after_delay(struct moment moment, int32_t delay_ms);
/* When unfrozen, a clock runs on from the time at which it was frozen. */
void clock_set_frozen(struct clock *clock, bool frozen, wds_date real_now);
void clock_advance(struct clock *clock, double seconds, wds_date real_now);

#endif
