#include "util/program/program.h"

#include "util/text/unicode.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const char *program_name;

void program_print_diagnostic(bool is_warning, const char *line) {
    fprintf(stderr, "%s: %s%s\n", program_name, is_warning ? "warning: " : "", line);
}

static void on_diagnostic(void *context, bool is_warning, const char *line) {
    (void)context;
    program_print_diagnostic(is_warning, line);
}

struct diagnostics program_diagnostics(void) {
    return (struct diagnostics){.listener = on_diagnostic};
}

void program_print_error(const char *line) { program_print_diagnostic(false, line); }

int program_bad_usage(const char *message) {
    fprintf(stderr, "%s: %s; see %s --help\n", program_name, message, program_name);
    return EXIT_BAD_USAGE;
}

int program_run(const struct program *program, int argc, char **argv, void *settings) {
    struct invocation invocation;
    struct diagnostics diag = {0};
    int code = EXIT_GOOD;
    program_name = program->name;
    if (!command_line_parse(&invocation, program, argc, argv, settings, &diag))
        code = program_bad_usage(diag.first);
    else if (invocation.command)
        code = invocation.command->run(settings, invocation.operands);
    else
        fputs(buffer_text(&invocation.answer), stdout);
    command_line_free(&invocation);

    if (code == EXIT_GOOD && (fflush(stdout) != 0 || ferror(stdout))) {
        fprintf(stderr, "%s: cannot write to stdout: %s\n", program_name, strerror(errno));
        return EXIT_BAD_INPUT;
    }
    return code;
}

int program_bad_choice(const char *flag, const char *value, const char *thing,
                       struct buffer *choices) {
    struct buffer message = {0};
    buffer_format(&message, "there is no %s \"", thing);
    unicode_add_printable(&message, value);
    buffer_format(&message, "\"; %s takes %s", flag, buffer_text(choices));
    int code = program_bad_usage(buffer_text(&message));
    buffer_free(&message);
    buffer_free(choices);
    return code;
}
