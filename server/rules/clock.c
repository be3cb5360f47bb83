#include "server/rules/clock.h"

#include "contract/text/dates.h"
#include "util/text/numbers.h"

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

static bool read_offset(double *seconds, struct span value) {
    if (!span_starts_with(value, "{now") || !span_ends_with(value, "}"))
        return false;
    struct span offset = span_from(value, strlen("{now"));
    offset.length--;
    *seconds = 0;
    return offset.length == 0 || number_parse_real(seconds, offset);
}

bool clock_fill_header_dates(const struct step *step, struct moment moment, struct arena *arena) {
    for (size_t i = 0; i < step->headers.count; i++) {
        wds_string_list values = step->headers.items[i]->values;
        for (size_t v = 0; v < values.count; v++) {
            double seconds;
            if (!read_offset(&seconds, span_of(values.items[v])))
                continue;
            wds_date sent = clock_after_delay(moment, step->plan.delay_ms);
            const char *date = date_format_http(arena, date_add_seconds(sent, seconds));
            if (!date)
                return false;
            values.items[v] = date;
        }
    }
    return true;
}
