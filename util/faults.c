#include "util/faults.h"

#include "util/text/unicode.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* On the stack, since running out of memory is one of the faults. */
struct line {
    char text[FAULT_LINE_SIZE];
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

static void add_place(struct line *line, const struct faults *faults) {
    if (faults->file) {
        size_t length = strlen(faults->file);
        add(line, "%s%s:", length > 400 ? "..." : "",
            faults->file + (length > 400 ? length - 400 : 0));
    }
    if (faults->line)
        add(line, faults->file ? "%zu" : "line %zu", faults->line);
    if (faults->line && faults->column)
        add(line, faults->file ? ":%zu" : ", column %zu", faults->column);
    if (faults->line)
        add(line, ":");
    if (faults->file || faults->line)
        add(line, " ");
    if (faults->depth == 0)
        return;
    add(line, "$");
    for (size_t i = 0; i < faults->depth && i < FAULT_PATH_DEPTH; i++) {
        if (faults->path[i].key)
            add(line, ".%.60s", faults->path[i].key);
        else
            add(line, "[%zu]", faults->path[i].index);
    }
    add(line, ": ");
}

PRINTF_LIKE(3, 0)
static void report(struct faults *faults, bool is_warning, const char *format, va_list arguments) {
    bool is_first = !is_warning && faults->count++ == 0;
    if (!is_first && !faults->listener)
        return;
    struct line raw = {""}, printable;
    add_place(&raw, faults);
    add_list(&raw, format, arguments);
    if (faults->task)
        add(&raw, " (in \"%.80s\")", faults->task);
    printable_copy(printable.text, sizeof printable.text, raw.text);
    if (is_first)
        memcpy(faults->first, printable.text, strlen(printable.text) + 1);
    if (faults->listener)
        faults->listener(faults->context, is_warning, printable.text);
}

void faults_add(struct faults *faults, enum fault_cause cause, const char *format, ...) {
    if (faults->count == 0)
        faults->cause = cause;
    va_list arguments;
    va_start(arguments, format);
    report(faults, false, format, arguments);
    va_end(arguments);
}

void faults_warn(struct faults *faults, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(faults, true, format, arguments);
    va_end(arguments);
}
