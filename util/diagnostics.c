#include "util/diagnostics.h"

#include "util/text/unicode.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_FILE_NAME = 400 };

/* Fixed in size, so that reporting a lack of memory needs no allocation. */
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

/* "file:3:7: " or, without a file, "line 3, column 7: ". A long file name loses its start. */
static void add_position(struct line *line, const struct diagnostics *diag) {
    if (diag->file) {
        size_t length = strlen(diag->file);
        if (length > LONGEST_FILE_NAME)
            add(line, "...%s:", diag->file + length - LONGEST_FILE_NAME);
        else
            add(line, "%s:", diag->file);
    }
    if (diag->line) {
        bool can_find = diag->find_line && !diag->column;
        add(line, diag->file ? "%zu" : "line %zu",
            can_find ? diag->find_line(diag->finder, diag) : diag->line);
        if (diag->column)
            add(line, diag->file ? ":%zu" : ", column %zu", diag->column);
        add(line, ":");
    }
    if (diag->file || diag->line)
        add(line, " ");
}

/* "$.key[2]: " */
static void add_path(struct line *line, const struct diagnostics *diag) {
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
    bool is_first = !is_warning && diag->count == 0;
    if (!is_warning)
        diag->count++;
    if (!is_first && !diag->listener)
        return;
    struct line raw = {""};
    struct line printable;
    add_position(&raw, diag);
    add_path(&raw, diag);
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

void diagnostics_add_at(struct diagnostics *diag, size_t line, size_t column,
                        enum error_cause cause, const char *format, ...) {
    char message[DIAGNOSTIC_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    size_t saved_line = diag->line;
    size_t saved_column = diag->column;
    size_t saved_depth = diag->depth;
    diag->line = line;
    diag->column = column;
    diag->depth = 0;
    diagnostics_add(diag, cause, "%s", message);
    diag->line = saved_line;
    diag->column = saved_column;
    diag->depth = saved_depth;
}

void diagnostics_warn(struct diagnostics *diag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(diag, true, format, arguments);
    va_end(arguments);
}
