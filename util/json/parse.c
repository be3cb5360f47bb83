#include "util/json/parse.h"

#include "util/text/numbers.h"

#include <errno.h>

/* Jansson recurses, and its own limit of 2,048 levels needs a megabyte of stack. */
static bool nests_deeper_than(struct span text, size_t limit) {
    if (span_count_byte(text, '[') + span_count_byte(text, '{') <= limit)
        return false;
    size_t depth = 0;
    bool in_string = false;
    for (size_t i = 0; i < text.length && depth <= limit; i++) {
        char c = text.start[i];
        if (c == '"') {
            in_string = !in_string;
        } else if (in_string) {
            if (c == '\\')
                i++; /* skip the escaped character */
        } else if (c == '[' || c == '{') {
            depth++;
        } else if (depth && (c == ']' || c == '}')) {
            depth--;
        }
    }
    return depth > limit;
}

#define NOT_A_NUMBER "; JSON has no NaN or Infinity: write null or text"

/* Advice for what people and Python write in place of JSON, by the token that Jansson quotes. */
static const char *advice_for(const json_error_t *error) {
    static const struct {
        const char *error_ending, *text;
    } advice[] = {
        {"near 'None'", "; None is Python: write null"},
        {"near 'NaN'", NOT_A_NUMBER},
        {"near 'Infinity'", NOT_A_NUMBER},
        {"token near '-'", "; a digit must follow a minus, and JSON has no -Infinity"},
        {"near 'True'", "; write true"},
        {"near 'False'", "; write false"},
        {"near '''", "; write text in double quotes"},
        {"near '\xE2\x80\x9C'", "; write text in straight double quotes"},
        {"near '\xC2\xA0'", "; that is a no-break space: write an ordinary one"},
        {"near '/'", "; JSON has no comments"},
        {"near '`'", "; remove the Markdown fence"},
        {"end of file expected near '{'", "; JSON Lines needs a line feed after each task"},
        {"near '#'", "; JSON has no comments"},
        {"expected near '}'", "; is there a trailing comma?"},
        {"token near ']'", "; is there a trailing comma?"},
    };
    struct span message = span_of(error->text);
    if (span_starts_with(message, "invalid Unicode"))
        return "; that is a lone surrogate, half of a character, which UTF-8 cannot hold";
    if (span_starts_with(message, "too big"))
        return "; a whole number must be in the signed 64-bit range: write a larger one as text";
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (span_ends_with(message, advice[i].error_ending))
            return advice[i].text;
    return "";
}

/* Jansson counts from the start of the text, which itself starts at diag's line and column. */
static void report_syntax_error(const json_error_t *error, struct diagnostics *diag) {
    bool not_utf8 = json_error_code(error) == json_error_invalid_utf8;
    size_t line = (size_t)error->line;
    if (diag->line)
        line += diag->line - 1;
    size_t column = (size_t)error->column;
    if (diag->column && error->line == 1)
        column += diag->column - 1;
    if (not_utf8 || error->column == 0) /* Jansson stopped before the offending character */
        column++;
    if (not_utf8)
        diagnostics_add_at(diag, line, column, CAUSE_INPUT,
                           "not UTF-8 (%s); save the text as UTF-8", error->text);
    else
        diagnostics_add_at(diag, line, column, CAUSE_INPUT, "invalid JSON: %s%s", error->text,
                           advice_for(error));
}

/* Whether the text starts with \uD and one of these digits. */
static bool is_surrogate(struct span text, const char *third_digits) {
    return text.length >= 6 && span_starts_with(text, "\\ud") && text.start[3] &&
           strchr(third_digits, text.start[3]);
}

/* The text with each lone surrogate escape replaced by \uFFFD. It is copied, into `copy`, only if
 * it has one. */
static struct span mend_surrogates(struct span text, struct buffer *copy) {
    for (size_t at = 0; at < text.length; at++) {
        if (text.start[at] != '\\')
            continue;
        struct span escape = span_from(text, at);
        at++; /* the escaped character */
        if (is_surrogate(escape, "89abAB") && is_surrogate(span_from(escape, 6), "cdefCDEF")) {
            at += 10; /* the rest of the pair */
        } else if (is_surrogate(escape, "89abcdefABCDEF")) {
            if (!copy->data)
                buffer_append(copy, text.start, text.length);
            for (size_t i = 0; copy->data && i < 4; i++)
                copy->data[at + 1 + i] = "FFFD"[i];
        }
    }
    return copy->data ? (struct span){copy->data, copy->size} : text;
}

json_t *parse_json(struct span text, size_t flags, struct diagnostics *diag) {
    if (flags & MEND_SURROGATES) {
        struct buffer copy = {0};
        json_t *value = NULL;
        text = mend_surrogates(text, &copy);
        if (copy.failed)
            FAIL_NO_MEMORY(diag);
        else
            value = parse_json(text, flags & ~(size_t)MEND_SURROGATES, diag);
        buffer_free(&copy);
        return value;
    }
    size_t limit = flags & ALLOW_ONE_MORE_LEVEL ? MAX_NESTING + 1 : MAX_NESTING;
    flags &= ~(size_t)ALLOW_ONE_MORE_LEVEL;
    if (nests_deeper_than(text, limit)) {
        FAIL(diag, "JSON nests deeper than the limit of %d levels", MAX_NESTING);
        return NULL;
    }
    json_error_t error;
    locale_t previous = number_locale_enter();
    errno = 0;
    json_t *value = json_loadb(text.start ? text.start : "", text.length,
                               flags | JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    /* Jansson reports a failed allocation as a syntax error, or as nothing. */
    bool no_memory = errno == ENOMEM;
    number_locale_leave(previous);
    if (value)
        return value;
    if (no_memory || error.line < 1)
        FAIL_NO_MEMORY(diag);
    else
        report_syntax_error(&error, diag);
    return NULL;
}

json_t *parse_own_json(const char *text, struct buffer *out) {
    json_t *tree = parse_json(span_of(text), ALLOW_ONE_MORE_LEVEL, &(struct diagnostics){0});
    if (!tree)
        out->failed = true;
    return tree;
}

json_t *parse_find_member(const json_t *object, const char *name) {
    json_t *value = json_object_get(object, name);
    const char *key;
    if (value || !json_is_object(object))
        return value;
    json_object_foreach ((json_t *)object, key, value) {
        if (text_same_word(key, name))
            return value;
    }
    return NULL;
}

void json_tree_add(json_t **container, const char *name, json_t *value) {
    int result = name ? json_object_set_new(*container, name, value)
                      : json_array_append_new(*container, value);
    if (result != 0) {
        json_decref(*container);
        *container = NULL;
    }
}
