#include "server/web/select/css/tokens.h"

#include "util/text/unicode.h"

enum { MAX_ESCAPE_DIGITS = 6 };

static bool is_newline(char c) { return c == '\n' || c == '\r' || c == '\f'; }

static bool is_name_start(char c) {
    return ascii_is_letter(c) || c == '_' || (unsigned char)c >= 0x80;
}

static bool starts_escape(const char *at) { return at[0] == '\\' && !is_newline(at[1]); }

static bool continues_name(const char *at) {
    return is_name_start(*at) || ascii_is_digit(*at) || *at == '-' || starts_escape(at);
}

bool css_starts_name(const char *at) {
    if (at[0] == '-' && at[1] == '-')
        return true;
    if (at[0] == '-')
        at++;
    return is_name_start(*at) || starts_escape(at);
}

void css_skip_comments(struct cursor *cursor) {
    while (cursor_take(cursor, "/*")) {
        const char *end = strstr(cursor->at, "*/");
        if (!end) {
            cursor_fail(cursor, cursor->at - 2, "this comment is never closed");
            return;
        }
        cursor->at = end + 2;
    }
}

bool css_skip_space(struct cursor *cursor) {
    bool had_space = false;
    css_skip_comments(cursor);
    while (css_is_space(*cursor->at)) {
        had_space = true;
        cursor->at++;
        css_skip_comments(cursor);
    }
    return had_space;
}

static void skip_one_space(struct cursor *cursor) {
    if (!cursor_take(cursor, "\r\n") && css_is_space(*cursor->at))
        cursor->at++;
}

static void add_code_point(struct buffer *out, int code) {
    static const int first_byte_marks[] = {0, 0xC0, 0xE0, 0xF0};
    if (code == 0 || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
        buffer_add(out, UTF8_REPLACEMENT);
        return;
    }
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_put(out, (char)(first_byte_marks[following] | code >> 6 * following));
    for (int i = following - 1; i >= 0; i--)
        buffer_put(out, (char)(0x80 | (code >> 6 * i & 0x3F)));
}

/* Reads what follows a backslash. */
static void read_escape(struct buffer *out, struct cursor *cursor) {
    if (!*cursor->at) {
        buffer_add(out, UTF8_REPLACEMENT);
        return;
    }
    if (ascii_hex_value(*cursor->at) < 0) {
        buffer_put(out, *cursor->at++);
        return;
    }
    int code = 0;
    for (int i = 0; i < MAX_ESCAPE_DIGITS && ascii_hex_value(*cursor->at) >= 0; i++)
        code = code * 16 + ascii_hex_value(*cursor->at++);
    skip_one_space(cursor);
    add_code_point(out, code);
}

static const char *keep_text(struct cursor *cursor, struct buffer *text) {
    const char *kept = arena_take(cursor->arena, text);
    if (!kept)
        cursor_fail_memory(cursor);
    return cursor->failed ? NULL : kept;
}

const char *css_read_name(struct cursor *cursor, const char *wanted) {
    if (!css_starts_name(cursor->at)) {
        cursor_fail_expected(cursor, wanted);
        return NULL;
    }
    struct buffer name = {0};
    while (continues_name(cursor->at)) {
        if (cursor_take(cursor, "\\"))
            read_escape(&name, cursor);
        else
            buffer_put(&name, *cursor->at++);
    }
    return keep_text(cursor, &name);
}

static const char *read_string(struct cursor *cursor) {
    const char *quote = cursor->at++;
    struct buffer text = {0};
    while (*cursor->at && *cursor->at != *quote && !is_newline(*cursor->at)) {
        if (!cursor_take(cursor, "\\"))
            buffer_put(&text, *cursor->at++);
        else if (is_newline(*cursor->at))
            skip_one_space(cursor);
        else
            read_escape(&text, cursor);
    }
    if (*cursor->at == *quote)
        cursor->at++;
    else
        cursor_fail(cursor, quote, "this string is never closed");
    return keep_text(cursor, &text);
}

const char *css_read_value(struct cursor *cursor) {
    if (*cursor->at == '"' || *cursor->at == '\'')
        return read_string(cursor);
    return css_read_name(cursor, "a name or a quoted string");
}

bool css_take_word(struct cursor *cursor, const char *word) {
    size_t length = strlen(word);
    struct span next = {cursor->at, strnlen(cursor->at, length)};
    if (!span_is(next, word) || continues_name(cursor->at + length))
        return false;
    cursor->at += length;
    return true;
}

/* -1, 1, or 0 if there is none. */
static int take_sign(struct cursor *cursor) {
    if (cursor_take(cursor, "-"))
        return -1;
    return cursor_take(cursor, "+") ? 1 : 0;
}

/* A number too large for any page stops growing. */
static bool take_digits(int64_t *out, struct cursor *cursor) {
    if (!ascii_is_digit(*cursor->at))
        return false;
    for (*out = 0; ascii_is_digit(*cursor->at); cursor->at++)
        if (*out < INT32_MAX)
            *out = *out * 10 + (*cursor->at - '0');
    return true;
}

/* The "+ 1" of "2n + 1", if it is there. */
static bool read_offset(struct css_nth *out, struct cursor *cursor) {
    css_skip_space(cursor);
    int sign = take_sign(cursor);
    if (sign == 0)
        return true;
    css_skip_space(cursor);
    if (!take_digits(&out->offset, cursor))
        return cursor_fail_expected(cursor, "a whole number");
    out->offset *= sign;
    return true;
}

bool css_read_nth(struct css_nth *out, struct cursor *cursor) {
    bool is_odd = css_take_word(cursor, "odd");
    if (is_odd || css_take_word(cursor, "even")) {
        out->step = 2;
        out->offset = is_odd ? 1 : 0;
        return true;
    }
    int sign = take_sign(cursor) < 0 ? -1 : 1;
    int64_t number = 1;
    bool has_digits = take_digits(&number, cursor);
    if (cursor_take(cursor, "n") || cursor_take(cursor, "N")) {
        out->step = sign * number;
        return read_offset(out, cursor);
    }
    if (!has_digits)
        return cursor_fail_expected(cursor, "a place such as 3, 2n+1, odd or even");
    out->offset = sign * number;
    return true;
}
