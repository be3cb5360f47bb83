#include "contract/text/dates.h"

#include "util/text/numbers.h"

#include <math.h>
#include <time.h>

/* A date and time as written, in the zone that is zone_minutes ahead of UTC. */
struct civil {
    int year, month, day, hour, minute, second;
    int64_t ticks; /* the fraction of the second */
    int zone_minutes;
};

static bool from_civil(wds_date *out, const struct civil *c) {
    struct tm time = {.tm_year = c->year - 1900,
                      .tm_mon = c->month - 1,
                      .tm_mday = c->day,
                      .tm_hour = c->hour,
                      .tm_min = c->minute,
                      .tm_sec = c->second};
    int64_t seconds = timegm(&time) - c->zone_minutes * INT64_C(60);
    /* timegm carries a part that is too large into the next: 30 February becomes a day of March. */
    if (c->year < 1 || time.tm_mon != c->month - 1 || time.tm_mday != c->day ||
        time.tm_min != c->minute)
        return false;
    *out = WDS_UNIX_EPOCH + seconds * WDS_TICKS_PER_SEC + c->ticks;
    return *out >= 0 && *out <= DATE_MAX;
}

/* Writes `count` digits and the separator, and returns where they end. */
static char *put_digits(char *at, int64_t value, int count, char separator) {
    for (int i = count - 1; i >= 0; i--, value /= 10)
        at[i] = (char)('0' + value % 10);
    at[count] = separator;
    return at + count + 1;
}

/* To the second, in UTC. The date must be from 0 to DATE_MAX. */
static struct tm to_utc(wds_date date) {
    time_t seconds = date / WDS_TICKS_PER_SEC - WDS_UNIX_EPOCH / WDS_TICKS_PER_SEC;
    struct tm utc;
    gmtime_r(&seconds, &utc);
    return utc;
}

const char *wds_date_format(char text[WDS_DATE_TEXT_SIZE], wds_date date) {
    if (date < 0 || date > DATE_MAX) {
        text[0] = '\0';
        return text;
    }
    struct tm utc = to_utc(date);
    char *at = put_digits(text, utc.tm_year + 1900, 4, '-');
    at = put_digits(at, utc.tm_mon + 1, 2, '-');
    at = put_digits(at, utc.tm_mday, 2, 'T');
    at = put_digits(at, utc.tm_hour, 2, ':');
    at = put_digits(at, utc.tm_min, 2, ':');
    at = put_digits(at, utc.tm_sec, 2, '.');
    at = put_digits(at, date % WDS_TICKS_PER_SEC, 7, 'Z') - 1;
    /* Drop the fraction's trailing zeros, and its point if nothing is left. */
    while (at[-1] == '0')
        at--;
    if (at[-1] == '.')
        at--;
    at[0] = 'Z';
    at[1] = '\0';
    return text;
}

wds_date date_add_seconds(wds_date date, double seconds) {
    if (fabs(seconds) > 4e11) /* longer than the whole calendar; the ticks might overflow */
        return seconds < 0 ? 0 : DATE_MAX;
    wds_date sum = date + llround(seconds * (double)WDS_TICKS_PER_SEC);
    if (sum < 0)
        return 0;
    return sum > DATE_MAX ? DATE_MAX : sum;
}

/* Each take_ function moves `text` past what it matched. */

static bool take_word(struct span *text, const char *word) {
    if (!span_starts_with(*text, word))
        return false;
    *text = span_from(*text, strlen(word));
    return true;
}

static bool take_one_of(struct span *text, const char *bytes) {
    if (text->length == 0 || text->start[0] == '\0' || !strchr(bytes, text->start[0]))
        return false;
    *text = span_from(*text, 1);
    return true;
}

static bool at_digit(const struct span *text) {
    return text->length && ascii_is_digit(text->start[0]);
}

static bool take_number(struct span *text, int fewest, int most, int *out) {
    int count = 0;
    for (*out = 0; count < most && at_digit(text); count++) {
        *out = *out * 10 + (text->start[0] - '0');
        *text = span_from(*text, 1);
    }
    return count >= fewest;
}

static bool take_fraction(struct span *text, struct civil *c) {
    bool any = at_digit(text);
    for (int64_t weight = WDS_TICKS_PER_SEC / 10; at_digit(text); weight /= 10) {
        c->ticks += (text->start[0] - '0') * weight;
        *text = span_from(*text, 1);
    }
    return any;
}

/* +hh:mm or -hh:mm; unless `needs_colon`, also +hhmm and +hh. True if there is no offset at all. */
static bool take_offset(struct span *text, struct civil *c, bool needs_colon) {
    bool is_behind = take_word(text, "-");
    if (!is_behind && !take_word(text, "+"))
        return true;
    int hours;
    int minutes = 0;
    if (!take_number(text, 2, 2, &hours))
        return false;
    bool has_colon = take_word(text, ":");
    if (needs_colon && !has_colon)
        return false;
    bool has_minutes = has_colon || at_digit(text);
    if (has_minutes && !take_number(text, 2, 2, &minutes))
        return false;
    c->zone_minutes = (is_behind ? -1 : 1) * (hours * 60 + minutes);
    return hours <= 14 && minutes <= 59;
}

/* Exactly `digits` digits, then the separator. */
static bool take_part(struct span *text, int digits, int *out, const char *separator) {
    return take_number(text, digits, digits, out) && take_one_of(text, separator);
}

bool date_parse_wire(wds_date *out, struct span text) {
    struct civil c = {0};
    if (!take_part(&text, 4, &c.year, "-") || !take_part(&text, 2, &c.month, "-") ||
        !take_part(&text, 2, &c.day, "T"))
        return false;
    if (!take_part(&text, 2, &c.hour, ":") || !take_part(&text, 2, &c.minute, ":") ||
        !take_number(&text, 2, 2, &c.second))
        return false;
    if (take_word(&text, ".") && !take_fraction(&text, &c))
        return false;
    if (!take_one_of(&text, "Z") && !take_offset(&text, &c, true))
        return false;
    return text.length == 0 && from_civil(out, &c);
}

/* hh:mm, optional seconds, fraction and zone, to the end of the text. `basic` is ISO 8601's basic
 * format, which needs no separators. */
static bool parse_time_and_zone(struct span text, struct civil *c, bool basic) {
    if (!take_number(&text, basic ? 2 : 1, 2, &c->hour))
        return false;
    bool has_colon = take_word(&text, ":");
    if (!has_colon && !basic)
        return false;
    if (!take_number(&text, 2, 2, &c->minute))
        return false;
    bool has_seconds = take_word(&text, ":") || (basic && at_digit(&text));
    if (has_seconds) {
        if (!take_number(&text, 2, 2, &c->second))
            return false;
        if (take_one_of(&text, ".,") && !take_fraction(&text, c))
            return false;
    }
    text = span_trim(text);
    if (!take_word(&text, "Z") && !take_word(&text, "UTC"))
        take_word(&text, "GMT");
    return take_offset(&text, c, false) && text.length == 0;
}

/* "2025-05-13", "2025/5/13" or "20250513", with an optional time. */
static bool parse_year_first(wds_date *out, struct span text) {
    struct civil c = {0};
    if (!take_number(&text, 4, 4, &c.year))
        return false;
    bool basic = !take_one_of(&text, "-/.");
    int fewest = basic ? 2 : 1;
    if (!take_number(&text, fewest, 2, &c.month))
        return false;
    if (!basic && !take_one_of(&text, "-/."))
        return false;
    if (!take_number(&text, fewest, 2, &c.day))
        return false;
    if (text.length) {
        if (!take_one_of(&text, "Tt ") || !parse_time_and_zone(span_trim(text), &c, basic))
            return false;
    }
    return from_civil(out, &c);
}

static const char *const month_names[] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                          "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};

static bool take_month(struct span *text, int *out) {
    *out = span_index(span_first(*text, 3), month_names, COUNT_OF(month_names)) + 1;
    return *out && take_word(text, month_names[*out - 1]);
}

/* "Tue, 13 May 2025 18:21:40 GMT"; the weekday is optional, and the zone may be an offset. */
static bool parse_day_and_month_name(wds_date *out, struct span text) {
    struct civil c = {0};
    if (text.length > 4 && ascii_is_letter(text.start[0]) && text.start[3] == ',')
        text = span_trim(span_from(text, 4));
    if (!take_number(&text, 1, 2, &c.day) || !take_one_of(&text, " -"))
        return false;
    if (!take_month(&text, &c.month) || !take_one_of(&text, " -"))
        return false;
    if (!take_number(&text, 4, 4, &c.year))
        return false;
    if (text.length) {
        if (!take_word(&text, " ") || !parse_time_and_zone(text, &c, false))
            return false;
    }
    return from_civil(out, &c);
}

/* "/Date(1747160500000+0200)/". The milliseconds are in UTC, so the offset is ignored. */
static bool parse_dotnet(wds_date *out, struct span text) {
    int64_t ms;
    if (!take_word(&text, "/Date(") || !span_ends_with(text, ")/"))
        return false;
    text.length -= 2;
    if (text.length > 5 &&
        (text.start[text.length - 5] == '+' || text.start[text.length - 5] == '-'))
        text.length -= 5;
    if (!number_parse_whole(&ms, text) || ms < -WDS_UNIX_EPOCH / 10000 ||
        ms > (DATE_MAX - WDS_UNIX_EPOCH) / 10000)
        return false;
    *out = WDS_UNIX_EPOCH + ms * 10000;
    return true;
}

bool date_parse(wds_date *out, struct span text) {
    text = span_trim(text);
    return parse_year_first(out, text) || parse_day_and_month_name(out, text) ||
           parse_dotnet(out, text);
}

static bool is_cookie_delimiter(char c) {
    return c == '\t' ||
           (c >= ' ' && c <= '~' && c != ':' && !ascii_is_digit(c) && !ascii_is_letter(c));
}

static bool token_is_number(struct span token, int fewest, int most, int *out) {
    int value;
    if (!take_number(&token, fewest, most, &value) || at_digit(&token))
        return false;
    *out = value;
    return true;
}

static bool token_is_time(struct span token, struct civil *c) {
    if (!take_number(&token, 1, 2, &c->hour) || !take_word(&token, ":"))
        return false;
    if (!take_number(&token, 1, 2, &c->minute) || !take_word(&token, ":"))
        return false;
    return token_is_number(token, 1, 2, &c->second);
}

bool date_parse_cookie(wds_date *out, struct span text) {
    struct civil c = {0};
    struct {
        bool time, day, month, year;
    } found = {0};
    while (text.length) {
        struct span token = {text.start, 0};
        while (token.length < text.length && !is_cookie_delimiter(text.start[token.length]))
            token.length++;
        text = span_from(text, token.length ? token.length : 1);
        if (!found.time && token_is_time(token, &c))
            found.time = true;
        else if (!found.day && token_is_number(token, 1, 2, &c.day))
            found.day = true;
        else if (!found.month && take_month(&token, &c.month))
            found.month = true;
        else if (!found.year && token_is_number(token, 2, 4, &c.year))
            found.year = true;
    }
    if (c.year < 100)
        c.year += c.year < 70 ? 2000 : 1900;
    if (!found.time || !found.day || !found.month || !found.year || c.year < 1601)
        return false;
    return from_civil(out, &c);
}

const char *date_format_http(struct arena *arena, wds_date date) {
    static const char *const day_names[] = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
    struct tm utc = to_utc(date);
    return arena_format(arena, "%s, %02d %s %04d %02d:%02d:%02d GMT", day_names[utc.tm_wday],
                        utc.tm_mday, month_names[utc.tm_mon], utc.tm_year + 1900, utc.tm_hour,
                        utc.tm_min, utc.tm_sec);
}

double date_retry_after_seconds(const char *value, wds_date now) {
    struct span text = span_trim(span_of(value));
    double seconds;
    wds_date date;
    if (number_parse_real(&seconds, text))
        return seconds;
    if (!date_parse_cookie(&date, text))
        return -1;
    return date > now ? (double)(date - now) / (double)WDS_TICKS_PER_SEC : 0;
}
