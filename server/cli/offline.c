/* The commands that need no server: validate, seed and export. */
#include "server/cli/commands.h"

#include "server/service/fixtures.h"
#include "server/service/service.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { PROGRESS_EVERY = 2000 };

struct seeder {
    struct diagnostics diag;
    size_t count;
    bool shows_progress, progress_is_shown;
};

static void clear_progress(struct seeder *seeder) {
    if (seeder->progress_is_shown)
        fputs("\r\033[K", stderr);
    seeder->progress_is_shown = false;
}

static void print_diagnostic(void *context, bool is_warning, const char *line) {
    clear_progress(context);
    program_print_diagnostic(is_warning, line);
}

static bool count_fixture(void *context, const struct fixture *fixture) {
    (void)fixture;
    struct seeder *seeder = context;
    seeder->count++;
    if (seeder->count % PROGRESS_EVERY == 0 && seeder->shows_progress) {
        fprintf(stderr, "\r%zu fixtures read", seeder->count);
        seeder->progress_is_shown = true;
    }
    return true;
}

static struct loader_options prepare(struct seeder *seeder, const struct settings *settings) {
    *seeder = (struct seeder){.diag = {.listener = print_diagnostic, .context = seeder},
                              .shows_progress = isatty(STDERR_FILENO)};
    return (struct loader_options){.take = count_fixture,
                                   .context = seeder,
                                   .diag = &seeder->diag,
                                   .keep_secrets = settings->server.keep_secrets};
}

int command_validate(void *context, struct strings paths) {
    const struct settings *settings = context;
    if (paths.count + settings->sites.count == 0)
        return program_bad_usage("validate needs PATH... or --site PATH");
    struct seeder seeder;
    struct loader_options load = prepare(&seeder, settings);
    load.find_every_error = true;
    loader_read_all(&load, (struct loader_paths){settings->sites, paths});
    clear_progress(&seeder);
    if (seeder.diag.count)
        fprintf(stderr, "wdsmock: %zu error%s\n", seeder.diag.count,
                program_plural(seeder.diag.count));
    else
        printf("%zu valid fixture%s\n", seeder.count, program_plural(seeder.count));
    return seeder.diag.count ? EXIT_BAD_INPUT : EXIT_GOOD;
}

int command_seed(void *context, struct strings paths) {
    const struct settings *settings = context;
    if (!settings->server.db)
        return program_bad_usage("seed needs --db FILE");
    if (paths.count + settings->sites.count == 0)
        return program_bad_usage("seed needs PATH... or --site PATH");
    struct seeder seeder;
    struct loader_options load = prepare(&seeder, settings);
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is an error like a full disk */
    bool ok = service_seed_file(settings->server.db, (struct loader_paths){settings->sites, paths},
                                &load);
    clear_progress(&seeder);
    if (ok)
        printf("stored %zu fixture%s\n", seeder.count, program_plural(seeder.count));
    return ok ? EXIT_GOOD : EXIT_BAD_INPUT;
}

void command_write_export(void *file, struct span text) {
    fwrite(text.start, 1, text.length, file);
}

int command_export(void *context, struct strings paths) {
    const struct settings *settings = context;
    if ((paths.count + settings->sites.count > 0) == (settings->server.db != NULL))
        return program_bad_usage(
            "export needs either files (PATH... or --site) or --db FILE, but not both");
    if (settings->tenant && !settings->server.db)
        return program_bad_usage("--tenant needs --db");
    struct diagnostics diag = program_diagnostics();
    struct export_options options = {.db = settings->server.db,
                                     .paths = {settings->sites, paths},
                                     .tenant = settings->tenant ? settings->tenant : DEFAULT_TENANT,
                                     .keeps_secrets = settings->server.keep_secrets,
                                     .write = command_write_export,
                                     .context = stdout};
    signal(SIGXFSZ, SIG_IGN);
    return service_export(&options, &diag) ? EXIT_GOOD : EXIT_BAD_INPUT;
}
