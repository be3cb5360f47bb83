/* Which characters XML and terminals can carry. */
#ifndef UTIL_TEXT_UNICODE_H
#define UTIL_TEXT_UNICODE_H

#include "util/buffer.h"

#include <stdint.h>

#define NOT_UTF8 (-1)
#define UTF8_BOM "\xEF\xBB\xBF"
#define UTF8_REPLACEMENT "\xEF\xBF\xBD"

/* Whether the byte goes on with a character of UTF-8 that an earlier one began. */
static inline bool unicode_is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

/* The code point at *text, which moves past it; or NOT_UTF8, moving one byte. */
int32_t unicode_next(const char **text);
bool unicode_fits_xml(int32_t code_point);
/* Whether XML can carry all of the text. If not, *offender is the first code point it cannot. */
bool unicode_text_fits_xml(const char *text, size_t length, int32_t *offender);
/* Whether the text is UTF-8 without control characters. */
bool unicode_is_printable(const char *text);

/* These two escape control characters and broken UTF-8, so the result is one harmless line. */
void unicode_copy_printable(char *out, size_t size, const char *text);
void unicode_add_printable(struct buffer *out, const char *text);

#endif
