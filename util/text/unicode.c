#include "util/text/unicode.h"

#include <stdio.h>

/* Room for one character or its escape. */
enum { PIECE_SIZE = 12 };

int32_t unicode_next(const char **text) {
    static const int32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)*text;
    *text += 1;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4)
        return NOT_UTF8;
    int following = 1 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    int32_t code = bytes[0] & (0x3F >> following);
    for (int i = 1; i <= following; i++) {
        if (!unicode_is_continuation((char)bytes[i]))
            return NOT_UTF8;
        code = code << 6 | (bytes[i] & 0x3F);
    }
    if (code < smallest[following] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return NOT_UTF8;
    *text += following;
    return code;
}

bool unicode_fits_xml(int32_t code_point) {
    if (code_point < 0x20)
        return code_point == '\t' || code_point == '\n' || code_point == '\r';
    return code_point != 0xFFFE && code_point != 0xFFFF;
}

bool unicode_text_fits_xml(const char *text, size_t length, int32_t *offender) {
    for (const char *end = text + length; text < end;) {
        if ((signed char)*text >= 0x20) { /* ASCII that needs no decoding */
            text++;
            continue;
        }
        *offender = unicode_next(&text);
        if (!unicode_fits_xml(*offender))
            return false;
    }
    return true;
}

static bool is_printable(int32_t code) {
    bool is_control = code < 0x20 || (code >= 0x7F && code <= 0x9F);
    /* Line and paragraph separators, and the controls of writing direction. */
    bool moves_text = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return !is_control && !moves_text && unicode_fits_xml(code);
}

bool unicode_is_printable(const char *text) {
    while (*text)
        if (!is_printable(unicode_next(&text)))
            return false;
    return true;
}

/* Writes the next character, or its escape, and returns that piece's length. */
static size_t next_piece(char piece[PIECE_SIZE], const char **text) {
    const char *start = *text;
    int32_t code = unicode_next(text);
    if (is_printable(code)) {
        memcpy(piece, start, (size_t)(*text - start));
        return (size_t)(*text - start);
    }
    if (code == '\n')
        return (size_t)snprintf(piece, PIECE_SIZE, "\\n");
    if (code == '\r')
        return (size_t)snprintf(piece, PIECE_SIZE, "\\r");
    if (code == '\t')
        return (size_t)snprintf(piece, PIECE_SIZE, "\\t");
    if (code < 0x80) /* an ASCII control, or NOT_UTF8 */
        return (size_t)snprintf(piece, PIECE_SIZE, "\\x%02X", (unsigned char)*start);
    return (size_t)snprintf(piece, PIECE_SIZE, "\\u%04X", (unsigned)code);
}

void unicode_copy_printable(char *out, size_t size, const char *text) {
    size_t used = 0;
    while (*text) {
        char piece[PIECE_SIZE];
        size_t length = next_piece(piece, &text);
        if (used + length >= size)
            break;
        memcpy(out + used, piece, length);
        used += length;
    }
    out[used] = '\0';
}

void unicode_add_printable(struct buffer *out, const char *text) {
    while (*text) {
        char piece[PIECE_SIZE];
        size_t length = next_piece(piece, &text);
        buffer_append(out, piece, length);
    }
}
