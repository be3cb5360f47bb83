#include "server/web/select/html/separators.h"

#include "server/web/select/html/tags.h"

#define SEPARATOR "<!" SEPARATOR_TEXT ">"

static const char *find(struct span text, const char *part) {
    return memmem(text.start, text.length, part, strlen(part));
}

/* The whole of `out`, once the rest of the text is added to it. */
static struct span finish(struct buffer *out, struct span rest) {
    buffer_append(out, rest.start, rest.length);
    return out->failed ? span_of("") : span_of_buffer(out);
}

/* These two take a text that starts with "<". */
static bool starts_tag(struct span text) {
    if (text.length < 2)
        return false;
    char next = text.start[1];
    return ascii_is_letter(next) || next == '/' || next == '!' || next == '?';
}

static bool starts_troublesome_end_tag(struct span text) {
    if (text.length < 3 || text.start[1] != '/' || !ascii_is_letter(text.start[2]))
        return false;
    struct span name = tag_name_in(text);
    GumboTag tag = gumbo_tagn_enum(name.start, (unsigned)name.length);
    bool has_space = 2 + name.length < text.length && ascii_is_space(name.start[name.length]);
    return tag == GUMBO_TAG_FORM || tag == GUMBO_TAG_UNKNOWN || has_space;
}

static bool ends_cdata(struct span page, size_t at) {
    return at >= 2 && page.start[at - 1] == ']' && page.start[at - 2] == ']';
}

struct span separators_add(struct buffer *out, struct span page) {
    bool in_tag = false; /* there the ">" of a separator would end the tag too soon */
    size_t copied = 0;
    for (size_t at = 0; at < page.length; at++) {
        size_t place = 0;
        if (page.start[at] == '<') {
            if (!in_tag && starts_troublesome_end_tag(span_from(page, at)))
                place = at;
            in_tag = in_tag || starts_tag(span_from(page, at));
        } else if (page.start[at] == '>') {
            if (ends_cdata(page, at))
                place = at + 1;
            in_tag = false;
        }
        if (place > copied) {
            buffer_append(out, page.start + copied, place - copied);
            buffer_add(out, SEPARATOR);
            copied = place;
        }
    }
    return copied > 0 ? finish(out, span_from(page, copied)) : page;
}

struct span separators_remove(struct buffer *out, struct span text) {
    const char *found = memchr(text.start, '<', text.length) ? find(text, SEPARATOR) : NULL;
    if (!found)
        return text;
    out->size = 0;
    for (; found; found = find(text, SEPARATOR)) {
        size_t before = (size_t)(found - text.start);
        buffer_append(out, text.start, before);
        text = span_from(text, before + strlen(SEPARATOR));
    }
    return finish(out, text);
}
