#include "util/masking/view.h"

#include "util/text/url.h"

#include <stdlib.h>

struct view view_begin(struct masker *masker, struct buffer *out, struct span source) {
    *masker = (struct masker){out, source, 0};
    return (struct view){.masker = masker, .start = source.start};
}

void view_finish(const struct masker *masker) {
    struct span rest = span_from(masker->source, masker->copied);
    buffer_append(masker->out, rest.start, rest.length);
}

static size_t origin_of(struct view view, const char *byte) {
    size_t offset = (size_t)(byte - view.start);
    return view.origins ? view.origins[offset] : offset;
}

void view_replace(struct view view, struct span secret, const char *replacement) {
    struct masker *masker = view.masker;
    size_t start = origin_of(view, secret.start);
    if (start < masker->copied)
        return;
    buffer_append(masker->out, masker->source.start + masker->copied, start - masker->copied);
    buffer_add(masker->out, replacement);
    masker->copied = origin_of(view, secret.start + secret.length);
}

/* These three take one byte or escape off a text. Any character beyond ASCII may come out wrong. */

static char take_json_byte(struct span *text) {
    const char *at = text->start;
    size_t length = at[0] != '\\' ? 1 : span_starts_with(*text, "\\u") ? 6 : 2;
    bool is_whole = length <= text->length;
    *text = span_from(*text, is_whole ? length : text->length);
    if (length == 1 || !is_whole)
        return at[0];
    if (length == 2)
        return (char)(strchr("nrt", at[1]) ? '\n' : at[1]);
    bool is_ascii = at[2] == '0' && at[3] == '0';
    return (char)(is_ascii ? ascii_hex_value(at[4]) * 16 + ascii_hex_value(at[5]) : 'x');
}

static char take_xml_byte(struct span *text) {
    /* Each is a byte, and then its escape. */
    static const char *const escapes[] = {"&&amp;", "&&#38;",   "<&lt;",
                                          ">&gt;",  "\"&quot;", "'&apos;"};
    const char *byte = text->start;
    size_t length = 1;
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        if (span_starts_with(*text, escapes[i] + 1)) {
            byte = escapes[i];
            length = strlen(escapes[i] + 1);
        }
    }
    *text = span_from(*text, length);
    return *byte;
}

static char take_byte(struct span *text, char escape) {
    bool was_escaped;
    if (escape == '&')
        return take_xml_byte(text);
    if (escape == '\\')
        return take_json_byte(text);
    char byte = url_next_byte(text, &was_escaped);
    return (char)(byte == '+' && !was_escaped ? ' ' : byte);
}

bool view_decode(struct view *view, struct span *part, char escape, void **memory) {
    *memory = NULL;
    view->json_depth += escape == '\\';
    if (!escape || !memchr(part->start, escape, part->length))
        return true;
    size_t *origins = malloc((part->length + 1) * (sizeof *origins + 1));
    if (!origins) {
        view->masker->out->failed = true;
        return false;
    }
    char *decoded = (char *)(origins + part->length + 1);
    size_t length = 0;
    for (; part->length; length++) {
        origins[length] = origin_of(*view, part->start);
        decoded[length] = take_byte(part, escape);
    }
    origins[length] = origin_of(*view, part->start);
    *part = (struct span){decoded, length};
    view->start = decoded;
    view->origins = origins;
    *memory = origins;
    return true;
}
