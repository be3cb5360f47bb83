#include "util/program/checks.h"

#include "util/masking/masking.h"
#include "util/program/program.h"
#include "util/stopwatch.h"
#include "util/text/span.h"
#include "util/text/unicode.h"
#include "util/xml/document.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

enum { ERRORS_SHOWN = 10 };

/* All that a check prints, or writes to the JUnit file, passes through here. */
static void add_shown(const struct checks *checks, struct buffer *out, const char *text) {
    if (checks->keeps_secrets)
        buffer_add(out, text);
    else
        masking_add_text(out, span_of(text));
}

static void keep_line(void *context, bool is_warning, const char *line) {
    struct checks *checks = context;
    if (!is_warning && checks->diag.count == 1)
        add_shown(checks, &checks->first_error, line);
    if (is_warning || checks->diag.count <= ERRORS_SHOWN) {
        buffer_add(&checks->lines, "     ");
        add_shown(checks, &checks->lines, line);
        buffer_put(&checks->lines, '\n');
    } else if (checks->diag.count == ERRORS_SHOWN + 1) {
        buffer_add(&checks->lines, "     and more\n");
    }
}

struct diagnostics *check_begin(struct checks *checks) {
    checks->diag = (struct diagnostics){.listener = keep_line, .context = checks};
    checks->lines.size = 0;
    checks->first_error.size = 0;
    checks->only_warns = false;
    checks->started = stopwatch_seconds();
    return &checks->diag;
}

static void add_attribute(struct buffer *out, const char *name, const char *value) {
    buffer_format(out, " %s=\"", name);
    xml_escape(out, value, true);
    buffer_put(out, '"');
}

static void add_case(struct checks *checks, const char *name) {
    struct buffer *out = &checks->cases;
    buffer_add(out, "    <testcase");
    add_attribute(out, "classname", checks->suite);
    add_attribute(out, "name", name);
    buffer_format(out, " time=\"%.3f\">", stopwatch_seconds() - checks->started);
    if (checks->diag.count && !checks->only_warns) {
        buffer_add(out, "<failure type=\"contract\"");
        add_attribute(out, "message", buffer_text(&checks->first_error));
        buffer_put(out, '>');
        xml_escape(out, buffer_text(&checks->lines), false);
        buffer_add(out, "</failure>");
    } else if (checks->diag.count || (checks->is_quiet && checks->lines.size)) {
        buffer_add(out, "<system-out>");
        xml_escape(out, buffer_text(&checks->lines), false);
        buffer_add(out, "</system-out>");
    }
    buffer_add(out, "</testcase>\n");
}

void check_end(struct checks *checks, const char *name_format, ...) {
    char raw[DIAGNOSTIC_SIZE], name[DIAGNOSTIC_SIZE];
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(raw, sizeof raw, name_format, arguments);
    va_end(arguments);
    struct buffer shown = {0};
    add_shown(checks, &shown, raw);
    unicode_copy_printable(name, sizeof name, buffer_text(&shown));
    buffer_free(&shown);

    const char *verdict = "ok  ";
    if (checks->diag.count == 0) {
        checks->passed++;
    } else if (checks->only_warns) {
        checks->warned++;
        verdict = "warn";
    } else {
        checks->failed++;
        verdict = "FAIL";
    }
    add_case(checks, name);
    if (!checks->is_quiet)
        printf("%s %s\n%s", verdict, name, checks->diag.count ? buffer_text(&checks->lines) : "");
    fflush(stdout);
}

/* On failure errno says why. */
static bool write_junit_file(struct checks *checks) {
    size_t count = checks->passed + checks->failed + checks->warned;
    return program_write_file(
        checks->junit_path,
        XML_DECLARATION
        "\n<testsuites tests=\"%zu\" failures=\"%zu\">\n"
        "  <testsuite name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"0\">\n"
        "%s  </testsuite>\n</testsuites>\n",
        count, checks->failed, checks->suite, count, checks->failed, buffer_text(&checks->cases));
}

static bool write_junit(struct checks *checks) {
    struct diagnostics diag = program_diagnostics();
    if (checks->cases.failed)
        return FAIL_NO_MEMORY(&diag);
    if (!write_junit_file(checks))
        return FAIL(&diag, "cannot write %s: %s", checks->junit_path, strerror(errno));
    return true;
}

bool checks_finish(struct checks *checks) {
    if (checks->warned)
        printf("%zu warning%s\n", checks->warned, program_plural(checks->warned));
    if (!checks->is_quiet)
        printf("%zu passed, %zu failed\n", checks->passed, checks->failed);
    bool ok = !checks->junit_path || write_junit(checks);
    buffer_free(&checks->cases);
    buffer_free(&checks->lines);
    buffer_free(&checks->first_error);
    return ok;
}
