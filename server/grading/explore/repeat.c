#include "server/grading/explore/explore.h"

#include "util/program/program.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

struct command_line {
    struct buffer *out;
    const wdsmock *mock;
    struct arena arena;
    bool has_masked, has_out;
};

static const char *shown(struct command_line *line, const char *text,
                         void (*mask)(struct buffer *out, struct span text)) {
    const char *masked = instance_show(line->mock, &line->arena, text, mask);
    line->has_masked |= masked && strcmp(masked, text) != 0;
    return masked ? masked : "";
}

static void add_quoted(struct buffer *out, struct span text) {
    bool is_plain = true;
    for (size_t i = 0; i < text.length; i++)
        is_plain &= ascii_is_letter(text.start[i]) || ascii_is_digit(text.start[i]) ||
                    strchr("_-+.,/:=@%", text.start[i]);
    buffer_add(out, is_plain ? "" : "'");
    for (size_t i = 0; i < text.length; i++) {
        if (text.start[i] == '\'')
            buffer_add(out, "'\\''");
        else
            buffer_put(out, text.start[i]);
    }
    buffer_add(out, is_plain ? "" : "'");
}

static void add_word(struct command_line *line, const char *word) {
    buffer_add(line->out, *word ? " " : " ''");
    add_quoted(line->out, span_of(word));
}

/* `earlier` is the argument before it, which may be the name of a secret. */
static void add_argument(struct command_line *line, const char *earlier, const char *argument) {
    bool is_secret = earlier[0] == '-' && argument[0] != '-' && !strchr(earlier, '=') &&
                     secret_names_include(span_of(earlier), strlen(argument));
    if (is_secret && !line->mock->keeps_secrets) {
        line->has_masked = true;
        argument = REDACTED;
    }
    argument = shown(line, argument, masking_add_text);
    buffer_add(line->out, *argument ? " " : " ''");
    for (const char *mark; (mark = strstr(argument, OUT_MARK));
         argument = mark + strlen(OUT_MARK)) {
        add_quoted(line->out, (struct span){argument, (size_t)(mark - argument)});
        buffer_add(line->out, "\"$out\"");
        line->has_out = true;
    }
    add_quoted(line->out, span_of(argument));
}

static void add_server_flags(struct command_line *line, const struct explore_options *options) {
    for (size_t i = 0; i < options->server_flags.count; i++)
        add_word(line, options->server_flags.items[i]);
    if (options->db) {
        buffer_add(line->out, " --fixtures <(");
        add_quoted(line->out, span_of(program_invocation_name));
        buffer_add(line->out, " export --keep-secrets --db");
        add_word(line, options->db);
        buffer_put(line->out, ')');
    }
    if (options->auth) {
        line->has_masked |= !line->mock->keeps_secrets;
        buffer_add(line->out, " --auth");
        add_word(line, line->mock->keeps_secrets ? options->auth : REDACTED ":" REDACTED);
    }
}

bool repeat_add_command(struct buffer *out, const struct experiment *failure,
                        const struct explorer *explorer) {
    struct buffer words = {0};
    struct command_line line = {&words, .mock = explorer->mock};
    struct strings command = explorer->options->grading.command;
    buffer_add(&words, "printf %s");
    add_word(&line, shown(&line, failure->fixture, masking_add_document));
    buffer_add(&words, " |");
    if (failure->verdict == VERDICT_HUNG)
        buffer_format(&words, " timeout %.0f", fmax(1, round(failure->seconds)));
    add_word(&line, program_invocation_name);
    buffer_add(&words, " run");
    add_server_flags(&line, explorer->options);
    if (failure->verdict == VERDICT_FINDING)
        buffer_format(&words, " --deny %s", failure->rule);
    buffer_add(&words, " --fixtures - --");
    for (size_t i = 0; i < command.count; i++)
        add_argument(&line, i ? command.items[i - 1] : "", command.items[i]);
    buffer_format(out, line.has_out ? "out=$(mktemp -d); %s; (cd \"$out\" && grep -r '' .)" : "%s",
                  buffer_text(&words));
    out->failed |= words.failed || line.arena.failed;
    buffer_free(&words);
    arena_free(&line.arena);
    return line.has_masked;
}

/* The fault, any operation, and the end of the URL, such as 503-scrape-products-desk-lamp. */
static void add_name(struct buffer *out, const struct experiment *failure, const char *url) {
    enum { LONGEST_END = 60 };
    buffer_add(out, failure->fault->name);
    if (failure->fault->place == ON_CALL)
        buffer_format(out, "-%s", event_operation_names[failure->target->call->operation]);
    const char *end = explore_short_url(url);
    if (strlen(end) > LONGEST_END)
        end += strlen(end) - LONGEST_END;
    for (bool starts_word = true; *end; end++) {
        bool is_kept = ascii_is_letter(*end) || ascii_is_digit(*end);
        if (is_kept)
            buffer_format(out, "%s%c", starts_word ? "-" : "", ascii_lower(*end));
        starts_word = !is_kept;
    }
}

const char *repeat_save(const struct experiment *failure, struct explorer *explorer) {
    struct grader *grader = &explorer->grader;
    struct arena *arena = &grader->arena;
    const char *url =
        instance_show(explorer->mock, arena, failure->target->call->url, masking_add_text);
    const char *text = instance_show(explorer->mock, arena, failure->fixture, masking_add_document);
    struct buffer name = {0};
    add_name(&name, failure, url ? url : "");
    struct line *uses =
        map_find_or_add(&explorer->saved_names, arena_take(arena, &name), sizeof *uses, arena);
    char number[24] = "";
    if (uses && ++uses->count > 1)
        snprintf(number, sizeof number, ".%zu", uses->count);
    const char *path = uses ? arena_format(arena, "%s/%s%s.json", explorer->options->save_folder,
                                           uses->link.key, number)
                            : NULL;
    if (!path || !text)
        FAIL_NO_MEMORY(&grader->diag);
    else if (!program_write_file(path, "%s\n", text))
        FAIL(&grader->diag, "cannot write %s: %s", path, strerror(errno));
    else
        return path;
    return NULL;
}
