#include "util/text/unicode.h"

#include <stdio.h>

enum { PIECE_SIZE = 12 };

int32_t unicode_next(const char **text) {
    static const int32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4)
        return NOT_UTF8;
    int following = bytes[0] >= 0xF0 ? 3 : bytes[0] >= 0xE0 ? 2 : 1;
    int32_t code = bytes[0] & (0x3F >> following);
    for (int i = 1; i <= following; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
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
        if ((signed char)*text >= 0x20)
            text++;
        else if (!unicode_fits_xml(*offender = unicode_next(&text)))
            return false;
    }
    return true;
}

static bool prints(int32_t code) {
    bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return code >= 0x20 && (code < 0x7F || code > 0x9F) && !reorders && unicode_fits_xml(code);
}

bool unicode_is_printable(const char *text) {
    while (*text)
        if (!prints(unicode_next(&text)))
            return false;
    return true;
}

/* Writes the next character, or its escape, and returns that piece's length. */
static size_t next_piece(char piece[PIECE_SIZE], const char **text) {
    const char *start = *text;
    int32_t code = unicode_next(text);
    if (prints(code)) {
        memcpy(piece, start, (size_t)(*text - start));
        return (size_t)(*text - start);
    }
    if (code == '\n' || code == '\r' || code == '\t')
        return (size_t)snprintf(piece, PIECE_SIZE, "\\%c",
                                code == '\n'   ? 'n'
                                : code == '\r' ? 'r'
                                               : 't');
    if (code < 0x80)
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
