/* A tenant's clock, which tests freeze and advance. A zeroed one shows the real time. */
#ifndef SERVER_RULES_CLOCK_H
#define SERVER_RULES_CLOCK_H

#include "contract/fixture.h"

struct clock {
    bool frozen;
    wds_date frozen_at;
    int64_t offset;   /* from the real time, while it runs */
    int64_t advanced; /* in all */
};

/* One instant, as a tenant has it. */
struct moment {
    wds_date now;         /* by its clock */
    wds_date client_time; /* the real time plus every advance, which stands for a sleep */
    bool clock_runs;
};

wds_date clock_read(const struct clock *clock, wds_date real_now);
struct moment clock_moment(const struct clock *clock, wds_date real_now);
/* When a reply that is ready at this moment goes out, by the clock. */
wds_date clock_after_delay(struct moment moment, int32_t delay_ms);
/* When unfrozen, a clock runs on from the time at which it was frozen. */
void clock_set_frozen(struct clock *clock, bool frozen, wds_date real_now);
void clock_advance(struct clock *clock, double seconds, wds_date real_now);

/* In the Headers of an Http step, replaces {now+30} by the HTTP date 30 seconds after the reply.
 * The step's lists must be writable. False without memory. */
bool clock_fill_header_dates(const struct step *step, struct moment moment, struct arena *arena);

#endif
