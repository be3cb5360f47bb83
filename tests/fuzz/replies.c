/* Replies as XML and JSON: a status that the strict reader accepts must survive both formats. */
#include "tests/fuzz/fuzz.h"

#include "contract/message.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct span body = {(const char *)data, size};
    struct arena arena = {0};
    struct reader tolerant = {&arena, &(struct diagnostics){0}, READ_MESSAGE};
    struct reader strict = {&arena, &(struct diagnostics){0}, READ_STRICT};
    message_read(&tolerant, body, &fields_of_status, false, &(wds_status){0});
    message_read(&tolerant, body, &fields_of_job_config, false, &(struct job_config){0});
    message_read(&tolerant, body, &fields_of_task, true, &(struct list){0});

    wds_status status = {0}, again = {0};
    if (message_read(&strict, body, &fields_of_status, false, &status)) {
        struct buffer xml = {0}, before = {0}, after = {0};
        message_write_record(&before, WIRE_JSON, &fields_of_status, &status, ALL_FIELDS);
        message_write_record(&xml, WIRE_XML, &fields_of_status, &status, ALL_FIELDS);
        bool ok = message_read(&strict, span_in(&xml), &fields_of_status, false, &again);
        assert(ok);
        message_write_record(&after, WIRE_JSON, &fields_of_status, &again, ALL_FIELDS);
        assert_same(&before, &after);
        buffer_free(&xml);
        buffer_free(&before);
        buffer_free(&after);
    }
    arena_free(&arena);
    return 0;
}
