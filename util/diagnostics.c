#include "util/diagnostics.h"

#include "util/text/unicode.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* On the stack, since running out of memory is one of the errors. */
struct line {
    char text[DIAGNOSTIC_SIZE];
};

PRINTF_LIKE(2, 0) static void add_list(struct line *line, const char *format, va_list arguments) {
    size_t used = strlen(line->text);
    vsnprintf(line->text + used, sizeof line->text - used, format, arguments);
}

PRINTF_LIKE(2, 3) static void add(struct line *line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_list(line, format, arguments);
    va_end(arguments);
}

static void add_place(struct line *line, const struct diagnostics *diag) {
    if (diag->file) {
        size_t length = strlen(diag->file);
        add(line, "%s%s:", length > 400 ? "..." : "",
            diag->file + (length > 400 ? length - 400 : 0));
    }
    if (diag->line)
        add(line, diag->file ? "%zu" : "line %zu", diag->line);
    if (diag->line && diag->column)
        add(line, diag->file ? ":%zu" : ", column %zu", diag->column);
    if (diag->line)
        add(line, ":");
    if (diag->file || diag->line)
        add(line, " ");
    if (diag->depth == 0)
        return;
    add(line, "$");
    for (size_t i = 0; i < diag->depth && i < DIAGNOSTIC_PATH_DEPTH; i++) {
        if (diag->path[i].key)
            add(line, ".%.60s", diag->path[i].key);
        else
            add(line, "[%zu]", diag->path[i].index);
    }
    add(line, ": ");
}

PRINTF_LIKE(3, 0)
static void report(struct diagnostics *diag, bool is_warning, const char *format,
                   va_list arguments) {
    bool is_first = !is_warning && diag->count++ == 0;
    if (!is_first && !diag->listener)
        return;
    struct line raw = {""}, printable;
    add_place(&raw, diag);
    add_list(&raw, format, arguments);
    if (diag->task)
        add(&raw, " (in \"%.80s\")", diag->task);
    unicode_copy_printable(printable.text, sizeof printable.text, raw.text);
    if (is_first)
        memcpy(diag->first, printable.text, strlen(printable.text) + 1);
    if (diag->listener)
        diag->listener(diag->context, is_warning, printable.text);
}

void diagnostics_add(struct diagnostics *diag, enum error_cause cause, const char *format, ...) {
    if (diag->count == 0)
        diag->cause = cause;
    va_list arguments;
    va_start(arguments, format);
    report(diag, false, format, arguments);
    va_end(arguments);
}

void diagnostics_warn(struct diagnostics *diag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(diag, true, format, arguments);
    va_end(arguments);
}
