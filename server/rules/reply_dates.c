#include "server/rules/reply_dates.h"

#include "contract/text/dates.h"
#include "util/text/numbers.h"

static bool read_offset(double *seconds, struct span value) {
    if (!span_starts_with(value, "{now") || !span_ends_with(value, "}"))
        return false;
    struct span offset = span_from(value, strlen("{now"));
    offset.length--;
    *seconds = 0;
    return offset.length == 0 || number_parse_real(seconds, offset);
}

bool reply_dates_fill(const struct step *step, struct moment moment, struct arena *arena) {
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
