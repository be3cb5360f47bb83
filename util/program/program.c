#include "util/program/program.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const char *program_name;

static void print_fault(void *context, bool is_warning, const char *line) {
    (void)context;
    fprintf(stderr, "%s: %s%s\n", program_name, is_warning ? "warning: " : "", line);
}

struct faults printed_faults(void) {
    return (struct faults){.listener = print_fault};
}

void print_error(const char *line) { print_fault(NULL, false, line); }

int bad_usage(const char *message) {
    fprintf(stderr, "%s: %s; see %s --help\n", program_name, message, program_name);
    return EXIT_BAD_USAGE;
}

int program_run(const struct program *program, int argc, char **argv, void *settings) {
    struct invocation invocation;
    struct faults faults = {0};
    int code = EXIT_GOOD;
    program_name = program->name;
    if (!command_line_parse(&invocation, program, argc, argv, settings, &faults))
        code = bad_usage(faults.first);
    else if (invocation.command)
        code = invocation.command->run(settings, invocation.operands);
    else
        fputs(buffer_text(&invocation.answer), stdout);
    invocation_free(&invocation);

    if (code == EXIT_GOOD && (fflush(stdout) != 0 || ferror(stdout))) {
        fprintf(stderr, "%s: cannot write to stdout: %s\n", program_name, strerror(errno));
        return EXIT_BAD_INPUT;
    }
    return code;
}
