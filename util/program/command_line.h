/* Subcommands and flags as tables. The help text comes from the same tables. */
#ifndef UTIL_PROGRAM_COMMAND_LINE_H
#define UTIL_PROGRAM_COMMAND_LINE_H

#include "util/arena.h"
#include "util/buffer.h"
#include "util/diagnostics.h"
#include "util/text/strings.h"

enum exit_code { EXIT_GOOD = 0, EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2 };

/* The type of the member that the flag sets. */
enum flag_kind {
    FLAG_SWITCH,  /* bool */
    FLAG_TEXT,    /* const char * */
    FLAG_LIST,    /* struct strings; the flag may be repeated */
    FLAG_CHOICE,  /* int: the index among the words of value_name, "a|b" */
    FLAG_PORT,    /* int */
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

struct invocation {
    const struct command *command; /* NULL: print `answer` and stop */
    struct strings operands;
    struct buffer answer; /* to --help or --version */
    struct arena arena;
};

/* Fills `settings` and `out` from the arguments. False means bad usage. */
bool command_line_parse(struct invocation *out, const struct program *program, int argc,
                        char **argv, void *settings, struct diagnostics *diag);
void command_line_free(struct invocation *invocation);

#endif
