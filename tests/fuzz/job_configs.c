/* Any JobConfig gives settings, and a job that can be read back. */
#include "tests/fuzz/fuzz.h"

#include "server/fixtures/readers.h"
#include "server/web/job_config.h"
#include "util/masking/masking.h"

/* A job's Config is served as masked, so that must still be JSON. */
static void mask(const char *document) {
    struct buffer masked = {0};
    masking_add_document(&masked, span_of(document));
    json_t *tree = json_loads(buffer_text(&masked), JSON_ALLOW_NUL, NULL);
    assert(tree);
    json_decref(tree);
    buffer_free(&masked);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct diagnostics diag = {0};
    struct arena arena = {0};
    struct span body = {arena_copy(&arena, size ? (const char *)data : "", size), size};
    json_t *sent = job_config_parse(body, &diag);
    if (json_is_object(sent)) {
        struct job_parts job = {"j", 1, job_config_tidy(sent, KEEP_BAD_SETTINGS, &diag)}, again;
        struct fixture fixture;
        bool ok = job_config_redact_passwords(job.config) &&
                  job_reader_make_fixture(&fixture, &job, &arena, &diag) &&
                  job_reader_read_stored(&again, fixture.document, &arena, &diag);
        assert(ok);
        mask(fixture.document);
        struct job_settings *settings = job_settings_new(again.config);
        assert(settings && settings->retries >= 0 && settings->headers.items);
        job_settings_free(settings);
        json_decref(job.config);
        json_decref(again.config);
    }
    json_decref(sent);
    arena_free(&arena);
    return 0;
}
