#include "util/program/command_line.h"

#include "util/text/numbers.h"
#include "util/text/span.h"

struct parser {
    const struct program *program;
    struct invocation *out;
    char *settings;
    struct diagnostics *diag;
    uint64_t given; /* a bit for each flag */
};

static bool takes_flag(const struct command *command, const struct flag *flag) {
    return (command->groups & flag->groups) != 0;
}

static void write_program_help(struct buffer *out, const struct program *program) {
    buffer_format(out, "%s\n\nUsage: %s COMMAND [FLAG]...\n\n", program->summary, program->name);
    for (size_t i = 0; i < program->command_count; i++)
        buffer_format(out, "  %-14s%s\n", program->commands[i].name, program->commands[i].help);
    buffer_format(out, "\n'%s COMMAND --help' lists a command's flags; --version, the version.\n",
                  program->name);
}

static void write_command_help(struct buffer *out, const struct program *program,
                               const struct command *command) {
    buffer_format(out, "Usage: %s %s [FLAG]...%s%s\n\n%s\n\n", program->name, command->name,
                  *command->operands ? " " : "", command->operands, command->help);
    for (size_t i = 0; i < program->flag_count; i++) {
        const struct flag *flag = &program->flags[i];
        if (!takes_flag(command, flag))
            continue;
        buffer_format(out, "  --%s %-*s %s", flag->name, 22 - (int)strlen(flag->name),
                      flag->value_name ? flag->value_name : "", flag->help);
        if (flag->variable)
            buffer_format(out, " [%s]", flag->variable);
        buffer_put(out, '\n');
    }
}

static bool append(struct parser *parser, struct strings *list, const char *item) {
    const char **items = arena_array(&parser->out->arena, list->count + 1, sizeof *items);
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

static bool parse_seconds(double *out, const char *text) {
    if (!number_parse_real(out, span_of(text)))
        return false;
    return *out > 0 && *out <= 1e6;
}

/* `origin` is how the user spelled the flag, for the message. */
static bool set_flag(struct parser *parser, const struct flag *flag, const char *origin,
                     const char *value) {
    void *member = parser->settings + flag->offset;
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
    case FLAG_SECONDS:
        if (!parse_seconds(member, value))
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
    while (span_split(&rest, ':', &item)) {
        if (item.length == 0)
            continue;
        if (!set_flag(parser, flag, flag->variable, span_copy(&parser->out->arena, item)))
            return false;
    }
    return true;
}

/* Takes from the environment each flag that the arguments did not give. */
static bool read_variables(struct parser *parser) {
    for (size_t i = 0; i < parser->program->flag_count; i++) {
        const struct flag *flag = &parser->program->flags[i];
        bool was_given = parser->given >> i & 1;
        if (was_given || !flag->variable || !takes_flag(parser->out->command, flag))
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
    const char *spelled = arena_copy(&parser->out->arena, argv[*at], length);
    if (!spelled)
        return FAIL_NO_MEMORY(parser->diag);
    for (size_t i = 0; i < program->flag_count; i++) {
        const struct flag *flag = &program->flags[i];
        if (!takes_flag(parser->out->command, flag) || spelled[1] != '-' ||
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
    return FAIL(parser->diag, "%s has no flag %s", parser->out->command->name, spelled);
}

static bool is_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static bool read_arguments(struct parser *parser, int argc, char **argv) {
    struct invocation *out = parser->out;
    const struct command *command = out->command;
    out->operands.items = arena_array(&out->arena, (size_t)argc, sizeof(char *));
    if (!out->operands.items)
        return FAIL_NO_MEMORY(parser->diag);
    bool in_flags = true;
    for (int at = 2; at < argc; at++) {
        if (!in_flags || argv[at][0] != '-' || argv[at][1] == '\0') {
            out->operands.items[out->operands.count++] = argv[at];
            if (command->runs_command)
                in_flags = false;
        } else if (strcmp(argv[at], "--") == 0) {
            in_flags = false;
        } else if (is_help(argv[at])) {
            write_command_help(&out->answer, parser->program, command);
            out->command = NULL;
            return true;
        } else if (!read_flag(parser, argv, &at)) {
            return false;
        }
    }
    if (out->operands.count < command->min_operands)
        return FAIL(parser->diag, "%s needs %s", command->name, command->operands);
    if (out->operands.count > command->max_operands)
        return FAIL(parser->diag, "%s does not expect \"%s\"", command->name,
                    out->operands.items[command->max_operands]);
    return read_variables(parser);
}

bool command_line_parse(struct invocation *out, const struct program *program, int argc,
                        char **argv, void *settings, struct diagnostics *diag) {
    *out = (struct invocation){0};
    if (argc < 2)
        return FAIL(diag, "a command is needed, such as %s", program->commands[0].name);
    if (is_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        write_program_help(&out->answer, program);
        return true;
    }
    if (strcmp(argv[1], "--version") == 0) {
        buffer_format(&out->answer, "%s %s\n", program->name, PROJECT_VERSION);
        return true;
    }
    for (size_t i = 0; i < program->command_count; i++)
        if (strcmp(argv[1], program->commands[i].name) == 0)
            out->command = &program->commands[i];
    if (!out->command)
        return FAIL(diag, "there is no command \"%s\"", argv[1]);
    struct parser parser = {.program = program, .out = out, .settings = settings, .diag = diag};
    return read_arguments(&parser, argc, argv);
}

void command_line_free(struct invocation *invocation) {
    buffer_free(&invocation->answer);
    arena_free(&invocation->arena);
}
