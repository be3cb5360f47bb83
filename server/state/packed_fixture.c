#include "server/state/packed_fixture.h"

#include "contract/packed.h"

#include <stdlib.h>

/* Content and Description are not served. */
static size_t reply_size(const struct step *step, size_t packed_size) {
    return packed_size - span_of(step->content).length - span_of(step->description).length;
}

/* Returns where the text starts, or 0 if it is NULL. */
static size_t append_text(struct buffer *out, const char *text) {
    if (!text)
        return 0;
    size_t offset = out->size;
    buffer_append(out, text, strlen(text) + 1);
    return offset;
}

struct packed_fixture *packed_fixture_new(const struct fixture *fixture) {
    struct buffer out = {0};
    size_t head_size = sizeof(struct packed_fixture) + fixture->step_count * sizeof(size_t);
    if (!buffer_reserve(&out, head_size))
        return NULL;
    out.size = head_size;
    size_t description_at = append_text(&out, fixture->description);
    size_t document_at = append_text(&out, fixture->document);
    size_t content_at = append_text(&out, fixture->content);
    size_t needs_cookie_at = append_text(&out, fixture->needs_cookie);
    size_t largest_reply = 0;
    struct attempts_bound attempts = {0};
    for (size_t i = 0; i < fixture->step_count && !out.failed; i++) {
        size_t offset = out.size;
        ((struct packed_fixture *)(void *)out.data)->step_offsets[i] = offset;
        packed_write_step(&out, &fixture->steps[i]);
        size_t size = reply_size(&fixture->steps[i], out.size - offset);
        if (size > largest_reply)
            largest_reply = size;
        attempts_raise_bound(&attempts, &fixture->steps[i]);
    }

    /* Copied, since the buffer has room to spare. */
    struct packed_fixture *packed = out.failed ? NULL : malloc(out.size);
    if (packed) {
        memcpy(packed, out.data, out.size);
        packed->description_at = description_at;
        packed->document_at = document_at;
        packed->content_at = content_at;
        packed->needs_cookie_at = needs_cookie_at;
        packed->size = out.size;
        packed->largest_reply = largest_reply;
        packed->attempts = attempts;
    }
    buffer_free(&out);
    return packed;
}

static const char *text_at(const struct packed_fixture *packed, size_t offset) {
    return offset ? (const char *)packed + offset : NULL;
}

void packed_fixture_read_texts(const struct packed_fixture *packed, struct fixture *fixture) {
    fixture->description = text_at(packed, packed->description_at);
    fixture->document = text_at(packed, packed->document_at);
    fixture->content = text_at(packed, packed->content_at);
    fixture->needs_cookie = text_at(packed, packed->needs_cookie_at);
}

bool packed_fixture_read_step(const struct packed_fixture *packed, size_t index, struct step *step,
                              struct arena *arena) {
    struct span whole = {(const char *)packed, packed->size};
    return packed_read_step(step, span_from(whole, packed->step_offsets[index]), arena);
}
