/* What the libFuzzer targets share. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "util/buffer.h"
#include "util/text/span.h"

#include <assert.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline struct span span_in(struct buffer *buffer) {
    return (struct span){buffer_text(buffer), buffer->size};
}

static inline void assert_same(struct buffer *a, struct buffer *b) {
    assert(a->size == b->size && memcmp(buffer_text(a), buffer_text(b), a->size) == 0);
}

#endif
