/* A database's packed steps: whatever unpacks must be safe to serve. */
#include "tests/fuzz/fuzz.h"

#include "contract/message.h"
#include "contract/packed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct buffer out = {0};
    wds_status status = {0};
    if (packed_read_status(&status, (struct span){(const char *)data, size}, &arena)) {
        message_write_record(&out, WIRE_XML, &fields_of_status, &status, ALL_FIELDS);
        message_write_record(&out, WIRE_JSON, &fields_of_status, &status, ALL_FIELDS);
    }
    buffer_free(&out);
    arena_free(&arena);
    return 0;
}
