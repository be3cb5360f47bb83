/* Any file that the loader takes: what it accepts must export as a fixture that loads the same. */
#include "tests/fuzz/fuzz.h"

#include "server/fixtures/forms.h"
#include "server/fixtures/loader.h"
#include "server/fixtures/writer.h"
#include "util/text/unicode.h"

static bool write_out(void *context, const struct fixture *fixture) {
    fixture_write(&(struct emitter){.out = context}, fixture);
    return true;
}

static bool check_round_trip(void *context, const struct fixture *fixture) {
    struct buffer first = {0}, second = {0};
    struct diagnostics diag = {0};
    write_out(&first, fixture);
    bool ok =
        loader_read_text(&(struct loader_options){write_out, &second, &diag}, span_in(&first), "x");
    assert(ok || diag.cause == CAUSE_TOO_LARGE);
    if (ok)
        assert_same(&first, &second);
    buffer_free(&first);
    buffer_free(&second);
    return true;
}

static void check_line(void *context, bool is_warning, const char *line) {
    assert(unicode_is_printable(line));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct diagnostics diag = {.listener = check_line};
    struct loader_options options = {check_round_trip, NULL, &diag, .find_every_error = true};
    loader_read_text(&options, (struct span){(const char *)data, size}, "fuzz");
    assert(diag.depth == 0);
    documents_are_foreign((struct span){(const char *)data, size});
    return 0;
}
