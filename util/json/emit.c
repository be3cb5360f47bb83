#include "util/json/emit.h"

#include "util/text/numbers.h"
#include "util/text/span.h"
#include "util/text/unicode.h"

static bool breaks_lines(const struct emitter *json) {
    return json->pretty && !json->one_line_from;
}

static void new_line(struct emitter *json) {
    buffer_put(json->out, '\n');
    for (int level = 0; level < json->depth; level++)
        buffer_add(json->out, "  ");
}

static inline void begin_value(struct emitter *json) {
    if (!json->after_key) {
        if (json->after_value)
            buffer_put(json->out, ',');
        if (breaks_lines(json) && json->depth > 0)
            new_line(json);
        else if (json->pretty && json->after_value)
            buffer_put(json->out, ' ');
    }
    json->after_key = false;
    json->after_value = true;
}

static inline void end_key(struct emitter *json) {
    buffer_put(json->out, ':');
    if (json->pretty)
        buffer_put(json->out, ' ');
    json->after_key = true;
}

void emit_open(struct emitter *json, char bracket) {
    begin_value(json);
    buffer_put(json->out, bracket);
    json->depth++;
    json->after_value = false;
}

void emit_open_one_line(struct emitter *json, char bracket) {
    emit_open(json, bracket);
    if (!json->one_line_from)
        json->one_line_from = json->depth;
}

void emit_close(struct emitter *json, char bracket) {
    json->depth--;
    if (breaks_lines(json) && json->after_value)
        new_line(json);
    if (json->one_line_from > json->depth)
        json->one_line_from = 0;
    buffer_put(json->out, bracket);
    json->after_value = true;
}

/* For a text that needs no escaping. Gives its copy, or NULL without memory. */
static inline char *add_quoted(struct buffer *out, const char *text, size_t length) {
    char *quoted = buffer_extend(out, length + 2);
    if (!quoted)
        return NULL;
    quoted[0] = quoted[length + 1] = '"';
    return memcpy(quoted + 1, text, length);
}

static inline const char *skip_plain_ascii(const char *text) {
    static const bool is_plain[256] = {[' ' ... '!'] = 1, ['#' ... '['] = 1, [']' ... '~'] = 1};
    while (is_plain[(unsigned char)*text])
        text++;
    return text;
}

struct emitter *emit_key(struct emitter *json, const char *key) {
    begin_value(json);
    char *first = add_quoted(json->out, key, strlen(key));
    if (first && json->camel)
        *first = ascii_lower(*key);
    end_key(json);
    return json;
}

/* `text` has a NUL at `length`, and may have others before. */
static void emit_string(struct emitter *json, const char *text, size_t length) {
    static const char letters[0xA0] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    static const char hex[] = "0123456789abcdef";
    struct buffer *out = json->out;
    begin_value(json);
    buffer_put(out, '"');
    for (const char *end = text + length; text < end;) {
        const char *run = text;
        text = skip_plain_ascii(text);
        buffer_append(out, run, (size_t)(text - run));
        if (text == end)
            break;
        run = text;
        int32_t code = unicode_next(&text);
        if (code == NOT_UTF8)
            buffer_add(out, UTF8_REPLACEMENT);
        else if (code >=
                 0xA0) /* C1 controls are escaped too, since JSON often goes to a terminal */
            buffer_append(out, run, (size_t)(text - run));
        else if (letters[code])
            buffer_append(out, (char[]){'\\', letters[code]}, 2);
        else
            buffer_append(out, (char[]){'\\', 'u', '0', '0', hex[code / 16], hex[code % 16]}, 6);
    }
    buffer_put(out, '"');
}

void emit_raw(struct emitter *json, const char *text) {
    begin_value(json);
    buffer_add(json->out, text);
}

void emit_null(struct emitter *json) { emit_raw(json, "null"); }

void emit_text(struct emitter *json, const char *text) {
    const char *rest = text ? skip_plain_ascii(text) : NULL;
    if (!rest) {
        emit_null(json);
    } else if (*rest) {
        emit_string(json, text, strlen(text));
    } else {
        begin_value(json);
        add_quoted(json->out, text, (size_t)(rest - text));
    }
}

void emit_bool(struct emitter *json, bool value) { emit_raw(json, value ? "true" : "false"); }

void emit_int(struct emitter *json, int64_t value) {
    begin_value(json);
    number_write_whole(json->out, value);
}

void emit_real(struct emitter *json, double value) {
    begin_value(json);
    number_write_real(json->out, value);
}

/* Writes a whole real as 1.0, not 1, because readers such as Python's tell the two apart. */
static void emit_tree_real(struct emitter *json, double value) {
    begin_value(json);
    size_t start = json->out->size;
    number_write_real(json->out, value);
    if (!json->has_only_reals && !json->out->failed &&
        !strpbrk(buffer_text(json->out) + start, ".E"))
        buffer_add(json->out, ".0");
}

struct emitter *emit_any_key(struct emitter *json, const char *key) {
    size_t start = json->out->size;
    emit_text(json, key);
    if (json->camel && !json->out->failed) {
        char *quote = memchr(json->out->data + start, '"', json->out->size - start);
        quote[1] = ascii_lower(quote[1]);
    }
    end_key(json);
    return json;
}

void emit_members(struct emitter *json, const json_t *object) {
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)object, key, member) {
        emit_tree(emit_any_key(json, key), member);
    }
}

void emit_tree(struct emitter *json, const json_t *value) {
    if (json_is_object(value)) {
        emit_open(json, '{');
        emit_members(json, value);
        emit_close(json, '}');
    } else if (json_is_array(value)) {
        emit_open(json, '[');
        for (size_t i = 0; i < json_array_size(value); i++)
            emit_tree(json, json_array_get(value, i));
        emit_close(json, ']');
    } else if (json_is_string(value)) {
        emit_string(json, json_string_value(value), json_string_length(value));
    } else if (json_is_integer(value)) {
        emit_int(json, json_integer_value(value));
    } else if (json_is_real(value)) {
        emit_tree_real(json, json_real_value(value));
    } else if (json_is_boolean(value)) {
        emit_bool(json, json_is_true(value));
    } else {
        emit_null(json);
    }
}

const char *emit_tree_as_text(struct arena *arena, const json_t *value) {
    struct buffer text = {0};
    emit_tree(&(struct emitter){.out = &text}, value);
    return arena_take(arena, &text);
}

void emit_texts(struct emitter *json, const struct buffer *texts) {
    emit_open(json, '[');
    BUFFER_EACH_TEXT (text, texts)
        emit_text(json, text);
    emit_close(json, ']');
}
