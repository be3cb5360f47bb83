#include "server/rules/clock.h"

#include "contract/text/dates.h"

wds_date clock_read(const struct clock *clock, wds_date real_now) {
    wds_date now = clock->frozen ? clock->frozen_at : real_now + clock->offset;
    return now < DATE_MAX ? now : DATE_MAX;
}

struct moment clock_moment(const struct clock *clock, wds_date real_now) {
    return (struct moment){clock_read(clock, real_now), real_now + clock->advanced, !clock->frozen};
}

wds_date clock_after_delay(struct moment moment, int32_t delay_ms) {
    return date_add_seconds(moment.now, moment.clock_runs ? delay_ms / 1e3 : 0);
}

static void set_time(struct clock *clock, wds_date now, wds_date real_now) {
    clock->frozen_at = now;
    clock->offset = now - real_now;
}

void clock_set_frozen(struct clock *clock, bool frozen, wds_date real_now) {
    set_time(clock, clock_read(clock, real_now), real_now);
    clock->frozen = frozen;
}

void clock_advance(struct clock *clock, double seconds, wds_date real_now) {
    wds_date before = clock_read(clock, real_now);
    wds_date after = date_add_seconds(before, seconds);
    clock->advanced += after - before;
    set_time(clock, after, real_now);
}
