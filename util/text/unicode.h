/* Which characters XML and terminals can carry. */
#ifndef UTIL_TEXT_UNICODE_H
#define UTIL_TEXT_UNICODE_H

#include "util/buffer.h"

#include <stdint.h>

#define NOT_UTF8 (-1)
#define UTF8_BOM "\xEF\xBB\xBF"
#define UTF8_REPLACEMENT "\xEF\xBF\xBD"

/* The code point at *text, which moves past it; or NOT_UTF8, moving one byte. */
int32_t utf8_next(const char **text);
bool xml_can_carry(int32_t code_point);
/* Whether XML can carry all of the text. If not, *offender is the first code point it cannot. */
bool xml_can_carry_text(const char *text, size_t length, int32_t *offender);
/* Whether the text is UTF-8 without control characters. */
bool is_printable(const char *text);

/* These two escape control characters and broken UTF-8, so the result is one harmless line. */
void printable_copy(char *out, size_t size, const char *text);
void printable_add(struct buffer *out, const char *text);

#endif
