/* Numbers as text, whatever locale the host program has set. */
#ifndef UTIL_TEXT_NUMBERS_H
#define UTIL_TEXT_NUMBERS_H

#include "util/buffer.h"
#include "util/text/span.h"

#include <locale.h>
#include <stdint.h>

/* Switches this thread to the C locale. Give the result to c_locale_leave. */
locale_t c_locale_enter(void);
void c_locale_leave(locale_t previous);

/* An optional sign and up to 18 significant digits, and nothing else. */
bool whole_parse(int64_t *out, struct span text);
/* A finite decimal number, and nothing else. */
bool real_parse(double *out, struct span text);

void whole_write(struct buffer *out, int64_t value);
/* The shortest text that reads back equal, spelled as .NET does: 0.1, 2, 1E-07. */
void real_write(struct buffer *out, double value);

#endif
