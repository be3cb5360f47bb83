/* Numbers as text, whatever locale the host program has set. */
#ifndef UTIL_TEXT_NUMBERS_H
#define UTIL_TEXT_NUMBERS_H

#include "util/text/span.h"

#include <locale.h>
#include <stdint.h>

/* Switches this thread to the C locale. Give the result to number_locale_leave. */
locale_t number_locale_enter(void);
void number_locale_leave(locale_t previous);

/* An optional sign and up to 18 significant digits, and nothing else. */
bool number_parse_whole(int64_t *out, struct span text);
/* A whole number from 0 to 65535. */
bool number_parse_port(int *out, struct span text);
/* A finite decimal number, and nothing else. */
bool number_parse_real(double *out, struct span text);

void number_write_whole(struct buffer *out, int64_t value);
/* The shortest text that reads back equal, spelled as .NET does: 0.1, 2, 1E-07. */
void number_write_real(struct buffer *out, double value);

#endif
