/* The body of a program's main. This folder prints, so no library may include it. */
#ifndef UTIL_PROGRAM_PROGRAM_H
#define UTIL_PROGRAM_PROGRAM_H

#include "util/program/command_line.h"

/* Parses the arguments into `settings`, runs the command, and returns the exit code. */
int program_run(const struct program *program, int argc, char **argv, void *settings);

/* Errors that go to stderr as they are found, under the program's name. */
struct diagnostics program_diagnostics(void);
/* These two print one such line. */
void program_print_diagnostic(bool is_warning, const char *line);
void program_print_error(const char *line);
/* Prints the message, and returns EXIT_BAD_USAGE. */
int program_bad_usage(const char *message);
/* The same for a flag's value that names no such `thing`. It frees `choices`. */
int program_bad_choice(const char *flag, const char *value, const char *thing,
                       struct buffer *choices);

/* The ending of a noun that is counted. */
static inline const char *program_plural(size_t count) { return count == 1 ? "" : "s"; }

#endif
