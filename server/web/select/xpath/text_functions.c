#include "server/web/select/xpath/text_functions.h"

#include "util/text/unicode.h"

#include <math.h>

enum { STEPS_TO_MAKE_A_STRING = 16 };

double xpath_round(double number) {
    double below = floor(number);
    return copysign(number - below >= 0.5 ? below + 1 : below, number);
}

struct span xpath_next_word(struct span *rest) {
    while (rest->length > 0 && ascii_is_space(*rest->start))
        *rest = span_from(*rest, 1);
    struct span word = {rest->start, 0};
    while (word.length < rest->length && !ascii_is_space(word.start[word.length]))
        word.length++;
    *rest = span_from(*rest, word.length);
    return word;
}

/* Takes the next character off `rest`, which is not empty. */
static struct span next_character(struct span *rest) {
    struct span character = {rest->start, 1};
    while (character.length < rest->length &&
           unicode_is_continuation(rest->start[character.length]))
        character.length++;
    *rest = span_from(*rest, character.length);
    return character;
}

/* The argument, charged for one pass over it; empty once the meter has failed. */
static struct span scanned(const struct call *call, size_t index) {
    struct span text = call->arguments[index].text;
    return meter_charge(call->meter, STEPS_TO_MAKE_A_STRING + text.length) ? text : span_of("");
}

/* A piece of the first argument, which takes over that argument's memory. */
static struct value piece_of_first(const struct call *call, struct span piece) {
    struct value value = value_of_text(piece);
    value.owned = call->arguments[0].owned;
    call->arguments[0].owned = NULL;
    return value;
}

/* Where the second argument first stands in the first, or NULL. */
static const char *search(const struct call *call) {
    struct span text = call->arguments[0].text;
    struct span part = call->arguments[1].text;
    if (part.length > text.length || call->meter->failed)
        return NULL;
    const char *found = memmem(text.start, text.length, part.start, part.length);
    size_t passed = found ? (size_t)(found - text.start) : text.length;
    meter_charge(call->meter, STEPS_TO_MAKE_A_STRING + part.length + passed);
    return found;
}

struct value xpath_contains(const struct call *call) {
    return value_of_boolean(search(call) != NULL);
}

struct value xpath_substring_before(const struct call *call) {
    struct span text = call->arguments[0].text;
    const char *found = search(call);
    text.length = found ? (size_t)(found - text.start) : 0;
    return piece_of_first(call, text);
}

struct value xpath_substring_after(const struct call *call) {
    struct span text = call->arguments[0].text;
    const char *found = search(call);
    size_t end =
        found ? (size_t)(found - text.start) + call->arguments[1].text.length : text.length;
    return piece_of_first(call, span_from(text, end));
}

struct value xpath_starts_with(const struct call *call) {
    struct span text = call->arguments[0].text;
    struct span prefix = call->arguments[1].text;
    return value_of_boolean(prefix.length <= text.length &&
                            meter_charge(call->meter, prefix.length / BYTES_PER_STEP) &&
                            memcmp(text.start, prefix.start, prefix.length) == 0);
}

struct value xpath_concat(const struct call *call) {
    struct buffer joined = {0};
    for (size_t i = 0; i < call->count; i++) {
        if (joined.size + call->arguments[i].text.length > MAX_RESULT_BYTES)
            meter_fail_size(call->meter);
        struct span text = scanned(call, i);
        buffer_append(&joined, text.start, text.length);
    }
    return value_of_buffer(&joined, call->meter);
}

struct value xpath_string_length(const struct call *call) {
    size_t count = 0;
    for (struct span rest = scanned(call, 0); rest.length > 0; next_character(&rest))
        count++;
    return value_of_number((double)count);
}

struct value xpath_substring(const struct call *call) {
    double first = xpath_round(call->arguments[1].number);
    double end = call->count == 3 ? first + xpath_round(call->arguments[2].number) : INFINITY;
    struct span rest = scanned(call, 0);
    struct span piece = {rest.start, 0};
    for (size_t place = 1; rest.length > 0 && (double)place < end; place++) {
        struct span character = next_character(&rest);
        if ((double)place >= first)
            piece.length += character.length;
        else
            piece.start = rest.start;
    }
    return piece_of_first(call, piece);
}

struct value xpath_normalize_space(const struct call *call) {
    struct buffer words = {0};
    struct span rest = scanned(call, 0);
    for (struct span word = xpath_next_word(&rest); word.length; word = xpath_next_word(&rest)) {
        if (words.size > 0)
            buffer_put(&words, ' ');
        buffer_append(&words, word.start, word.length);
    }
    return value_of_buffer(&words, call->meter);
}

/* What stands in `to` at the character's place in `from`; itself if it is not there. */
static struct span translated(struct span character, struct span from, struct span to,
                              struct meter *meter) {
    const char *found = memmem(from.start, from.length, character.start, character.length);
    meter_charge(meter, 3 + from.length * character.length / BYTES_PER_STEP);
    if (!found)
        return character;
    meter_charge(meter, (size_t)(found - from.start));
    while (from.start < found && to.length > 0) {
        next_character(&from);
        next_character(&to);
    }
    return to.length > 0 ? next_character(&to) : to;
}

struct value xpath_translate(const struct call *call) {
    struct buffer out = {0};
    struct span rest = scanned(call, 0);
    while (rest.length > 0 && !call->meter->failed) {
        struct span character = translated(next_character(&rest), call->arguments[1].text,
                                           call->arguments[2].text, call->meter);
        buffer_append(&out, character.start, character.length);
        if (out.size > MAX_RESULT_BYTES)
            meter_fail_size(call->meter);
    }
    return value_of_buffer(&out, call->meter);
}
