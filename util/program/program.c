#include "util/program/program.h"

#include "util/text/numbers.h"
#include "util/text/unicode.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

struct parser {
    const struct program *program;
    char *settings;
    struct diagnostics *diag;
    struct arena arena;
    uint64_t given;                /* a bit for each flag */
    const struct command *command; /* NULL once --help or --version has been answered */
    struct strings operands;
};

static bool takes_flag(const struct command *command, const struct flag *flag) {
    return (command->groups & flag->groups) != 0;
}

static void print_program_help(const struct program *program) {
    printf("%s\n\nUsage: %s COMMAND [FLAG]...\n\n", program->summary, program->name);
    for (size_t i = 0; i < program->command_count; i++)
        printf("  %-14s%s\n", program->commands[i].name, program->commands[i].help);
    printf("\n'%s COMMAND --help' lists a command's flags. --version prints the version.\n",
           program->name);
}

static void print_command_help(const struct program *program, const struct command *command) {
    printf("Usage: %s %s [FLAG]...%s%s\n\n%s\n\n", program->name, command->name,
           *command->operands ? " " : "", command->operands, command->help);
    for (size_t i = 0; i < program->flag_count; i++) {
        const struct flag *flag = &program->flags[i];
        if (!takes_flag(command, flag))
            continue;
        printf("  --%s %-*s %s", flag->name, 22 - (int)strlen(flag->name),
               flag->value_name ? flag->value_name : "", flag->help);
        if (flag->variable)
            printf(" [%s]", flag->variable);
        putchar('\n');
    }
}

static bool append(struct parser *parser, struct strings *list, const char *item) {
    const char **items = arena_array(&parser->arena, list->count + 1, sizeof *items);
    if (!items || !item)
        return FAIL_NO_MEMORY(parser->diag);
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    items[list->count++] = item;
    list->items = items;
    return true;
}

/* The position of `word` in "a|b|c", or -1. */
static int choice_of(const char *choices, const char *word) {
    struct span rest = span_of(choices);
    struct span choice;
    for (int index = 0; span_split(&rest, '|', &choice); index++)
        if (span_is(choice, word))
            return index;
    return -1;
}

/* `origin` is how the user spelled the flag, for the message. */
static bool set_flag(struct parser *parser, const struct flag *flag, const char *origin,
                     const char *value) {
    void *member = parser->settings + flag->offset;
    int64_t count;
    switch (flag->kind) {
    case FLAG_SWITCH:
        *(bool *)member = choice_of("1|true|yes|on", value) >= 0;
        if (!*(bool *)member && choice_of("0|false|no|off", value) < 0)
            return FAIL(parser->diag, "%s must be true or false, not \"%s\"", origin, value);
        return true;
    case FLAG_TEXT:
        *(const char **)member = value;
        if (!*value)
            return FAIL(parser->diag, "%s must not be empty", origin);
        return true;
    case FLAG_LIST:
        return append(parser, member, value);
    case FLAG_CHOICE:
        *(int *)member = choice_of(flag->value_name, value);
        if (*(int *)member < 0)
            return FAIL(parser->diag, "%s must be %s, not \"%s\"", origin, flag->value_name, value);
        return true;
    case FLAG_PORT:
        if (!number_parse_port(member, span_of(value)))
            return FAIL(parser->diag, "%s must be from 0 to 65535, not \"%s\"", origin, value);
        return true;
    case FLAG_COUNT:
        if (!number_parse_whole(&count, span_of(value)) || count < 1 || count > 64)
            return FAIL(parser->diag, "%s must be from 1 to 64, not \"%s\"", origin, value);
        *(int *)member = (int)count;
        return true;
    case FLAG_SECONDS:
        if (!number_parse_real(member, span_of(value)) || *(double *)member <= 0 ||
            *(double *)member > 1e6)
            return FAIL(parser->diag, "%s must be seconds, above 0 and up to 1000000, not \"%s\"",
                        origin, value);
        return true;
    }
    return false;
}

static bool read_variable(struct parser *parser, const struct flag *flag) {
    const char *value = parser->program->lookup_variable(flag->variable);
    /* Kubernetes and Docker links set NAME_PORT=tcp://... for a service of that name. */
    if (!value || !*value || (flag->kind == FLAG_PORT && strstr(value, "://")))
        return true;
    if (flag->kind != FLAG_LIST)
        return set_flag(parser, flag, flag->variable, value);
    struct span rest = span_of(value);
    struct span item;
    while (span_split(&rest, ':', &item))
        if (item.length && !set_flag(parser, flag, flag->variable, span_copy(&parser->arena, item)))
            return false;
    return true;
}

/* Takes from the environment each flag that the arguments did not give. */
static bool read_variables(struct parser *parser) {
    for (size_t i = 0; i < parser->program->flag_count; i++) {
        const struct flag *flag = &parser->program->flags[i];
        bool was_given = parser->given >> i & 1;
        if (was_given || !flag->variable || !takes_flag(parser->command, flag))
            continue;
        if (!read_variable(parser, flag))
            return false;
    }
    return true;
}

/* Reads the flag at argv[*at], and moves *at to its value if that is a separate argument. */
static bool read_flag(struct parser *parser, char **argv, int *at) {
    const struct program *program = parser->program;
    size_t length = strcspn(argv[*at], "=");
    const char *value = argv[*at][length] ? argv[*at] + length + 1 : NULL;
    const char *spelled = arena_copy(&parser->arena, argv[*at], length);
    if (!spelled)
        return FAIL_NO_MEMORY(parser->diag);
    for (size_t i = 0; i < program->flag_count; i++) {
        const struct flag *flag = &program->flags[i];
        if (!takes_flag(parser->command, flag) || spelled[1] != '-' ||
            strcmp(spelled + 2, flag->name) != 0)
            continue;
        if (!value && flag->kind == FLAG_SWITCH) {
            value = "true";
        } else if (!value) {
            *at += 1;
            value = argv[*at]; /* NULL after the last argument */
        }
        if (!value)
            return FAIL(parser->diag, "%s needs a value: %s", spelled, flag->value_name);
        parser->given |= UINT64_C(1) << i;
        return set_flag(parser, flag, spelled, value);
    }
    return FAIL(parser->diag, "%s has no flag %s", parser->command->name, spelled);
}

static bool is_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static bool read_arguments(struct parser *parser, int argc, char **argv) {
    const struct command *command = parser->command;
    parser->operands.items = arena_array(&parser->arena, (size_t)argc, sizeof(char *));
    if (!parser->operands.items)
        return FAIL_NO_MEMORY(parser->diag);
    bool in_flags = true;
    for (int at = 2; at < argc; at++) {
        if (!in_flags || argv[at][0] != '-' || argv[at][1] == '\0') {
            parser->operands.items[parser->operands.count++] = argv[at];
            if (command->runs_command)
                in_flags = false;
        } else if (strcmp(argv[at], "--") == 0) {
            in_flags = false;
        } else if (is_help(argv[at])) {
            print_command_help(parser->program, command);
            parser->command = NULL;
            return true;
        } else if (!read_flag(parser, argv, &at)) {
            return false;
        }
    }
    if (parser->operands.count < command->min_operands)
        return FAIL(parser->diag, "%s needs %s", command->name, command->operands);
    if (parser->operands.count > command->max_operands)
        return FAIL(parser->diag, "%s does not expect \"%s\"", command->name,
                    parser->operands.items[command->max_operands]);
    return read_variables(parser);
}

/* False means bad usage. */
static bool parse(struct parser *parser, int argc, char **argv) {
    const struct program *program = parser->program;
    struct diagnostics *diag = parser->diag;
    if (argc < 2)
        return FAIL(diag, "a command is needed, such as %s", program->commands[0].name);
    if (is_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        print_program_help(program);
        return true;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("%s %s\n", program->name, PROJECT_VERSION);
        return true;
    }
    for (size_t i = 0; i < program->command_count; i++)
        if (strcmp(argv[1], program->commands[i].name) == 0)
            parser->command = &program->commands[i];
    if (!parser->command)
        return FAIL(diag, "there is no command \"%s\"", argv[1]);
    return read_arguments(parser, argc, argv);
}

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
    struct diagnostics diag = {0};
    struct parser parser = {.program = program, .settings = settings, .diag = &diag};
    int code = EXIT_GOOD;
    program_name = program->name;
    if (!parse(&parser, argc, argv))
        code = program_bad_usage(diag.first);
    else if (parser.command)
        code = parser.command->run(settings, parser.operands);
    arena_free(&parser.arena);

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

bool program_write_file(const char *path, const char *format, ...) {
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    va_list arguments;
    va_start(arguments, format);
    bool is_written = vfprintf(file, format, arguments) > 0;
    va_end(arguments);
    return fclose(file) == 0 && is_written;
}
