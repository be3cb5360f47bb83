#include "util/text/numbers.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

locale_t number_locale_enter(void) {
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return c_locale ? uselocale(c_locale) : (locale_t)0;
}

void number_locale_leave(locale_t previous) {
    if (previous)
        freelocale(uselocale(previous));
}

bool number_parse_whole(int64_t *out, struct span text) {
    bool negative = span_starts_with(text, "-");
    if (negative || span_starts_with(text, "+"))
        text = span_from(text, 1);
    int64_t value = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (!ascii_is_digit(text.start[i]) || value >= INT64_C(100000000000000000))
            return false;
        value = value * 10 + (text.start[i] - '0');
    }
    *out = negative ? -value : value;
    return text.length > 0;
}

bool number_parse_port(int *out, struct span text) {
    int64_t port;
    if (!number_parse_whole(&port, text) || port < 0 || port > UINT16_MAX)
        return false;
    *out = (int)port;
    return true;
}

bool number_parse_real(double *out, struct span text) {
    char copy[400], *end;
    if (text.length == 0 || text.length >= sizeof copy)
        return false;
    memcpy(copy, text.start, text.length);
    copy[text.length] = '\0';
    locale_t previous = number_locale_enter();
    *out = strtod(copy, &end);
    number_locale_leave(previous);
    return *end == '\0' && strspn(copy, "0123456789+-.eE") == text.length && isfinite(*out);
}

/* Writes digits / 10^decimals. */
static void write_scaled(struct buffer *out, bool negative, uint64_t digits, int decimals) {
    char text[32];
    char *start = text + sizeof text; /* filled from the end */
    for (int place = 0; digits > 0 || place <= decimals; place++) {
        if (place == decimals && place > 0)
            *--start = '.';
        *--start = (char)('0' + digits % 10);
        digits /= 10;
    }
    if (negative)
        *--start = '-';
    buffer_append(out, start, (size_t)(text + sizeof text - start));
}

void number_write_whole(struct buffer *out, int64_t value) {
    write_scaled(out, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

/* The fast path, without printf: true if the value is a decimal of up to 15 digits. Division rounds
 * correctly, so if digits / 10^n equals the value, the decimal text reads back as the value too. */
static bool write_short_decimal(struct buffer *out, double value) {
    double size = fabs(value);
    double scale = 1;
    if (size != 0 && size < 1e-4) /* these are written with an exponent */
        return false;
    for (int decimals = 0; size * scale < 1e15; decimals++) {
        uint64_t digits = (uint64_t)llrint(size * scale);
        if ((double)digits / scale == size) {
            write_scaled(out, value < 0, digits, decimals);
            return true;
        }
        scale *= 10;
    }
    return false;
}

void number_write_real(struct buffer *out, double value) {
    if (write_short_decimal(out, value))
        return;
    char text[32];
    locale_t previous = number_locale_enter();
    for (int digits = fabs(value) < DBL_MIN ? 1 : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*G", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    number_locale_leave(previous);
    buffer_add(out, text);
}
