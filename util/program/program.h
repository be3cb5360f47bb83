/* The body of a program's main. Its subcommands and flags are tables, from which the help text
 * comes too. This folder prints, so no library may include it. */
#ifndef UTIL_PROGRAM_PROGRAM_H
#define UTIL_PROGRAM_PROGRAM_H

#include "util/diagnostics.h"
#include "util/text/span.h"

enum exit_code { EXIT_GOOD = 0, EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2 };

/* The type of the member that the flag sets. */
enum flag_kind {
    FLAG_SWITCH,  /* bool */
    FLAG_TEXT,    /* const char * */
    FLAG_LIST,    /* struct strings; the flag may be repeated */
    FLAG_CHOICE,  /* int: the index among the words of value_name, "a|b" */
    FLAG_PORT,    /* int */
    FLAG_COUNT,   /* int, from 1 to 64 */
    FLAG_SECONDS, /* double, above 0 */
};

struct flag {
    const char *name; /* without its dashes */
    const char *value_name;
    enum flag_kind kind;
    unsigned groups; /* a command takes the flags that share a bit with it */
    size_t offset;
    const char *variable; /* the environment variable that stands in for it, or NULL */
    const char *help;
};

struct command {
    const char *name;
    const char *operands; /* for the usage line */
    size_t min_operands, max_operands;
    unsigned groups;
    bool runs_command; /* the first operand ends the flags */
    /* operands.items ends with a NULL. */
    int (*run)(void *settings, struct strings operands);
    const char *help;
};

struct program {
    const char *name, *summary;
    const struct command *commands;
    size_t command_count;
    const struct flag *flags;
    size_t flag_count; /* at most 64 */
    char *(*lookup_variable)(const char *name);
};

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

/* Makes the text the whole content of the file. On failure, errno says why. */
bool program_write_file(const char *path, const char *format, ...) PRINTF_LIKE(2, 3);

/* The ending of a noun that is counted. */
static inline const char *program_plural(size_t count) { return count == 1 ? "" : "s"; }

#endif
