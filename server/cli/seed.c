/* wdsmock seed, and wdsmock validate, which loads in the same way and keeps nothing. */
#include "server/cli/commands.h"

#include "db/store.h"
#include "server/fixtures/loader.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { PROGRESS_EVERY = 2000 };

struct seeder {
    struct store *store; /* NULL: only count */
    struct faults faults;
    size_t count;
    bool shows_progress, progress_is_shown;
};

static void clear_progress(struct seeder *seeder) {
    if (seeder->progress_is_shown)
        fputs("\r\033[K", stderr);
    seeder->progress_is_shown = false;
}

static void print_fault(void *context, bool is_warning, const char *line) {
    clear_progress(context);
    printed_faults().listener(NULL, is_warning, line);
}

static bool take(void *context, const struct fixture *fixture) {
    struct seeder *seeder = context;
    if (++seeder->count % PROGRESS_EVERY == 0 && seeder->shows_progress) {
        fprintf(stderr, "\r%zu fixtures read", seeder->count);
        seeder->progress_is_shown = true;
    }
    return !seeder->store || store_put(seeder->store, BASE_SET, fixture, NULL, &seeder->faults);
}

static struct load_options prepare(struct seeder *seeder, const struct settings *settings) {
    *seeder = (struct seeder){.faults = {.listener = print_fault, .context = seeder},
                              .shows_progress = isatty(STDERR_FILENO)};
    return (struct load_options){take, seeder, &seeder->faults,
                                 .keep_secrets = settings->server.keep_secrets};
}

static const char *plural(size_t count) { return count == 1 ? "" : "s"; }

int command_validate(void *settings, wds_string_list paths) {
    struct seeder seeder;
    struct load_options load = prepare(&seeder, settings);
    load.find_every_fault = true;
    for (size_t i = 0; i < paths.count; i++)
        load_path(&load, paths.items[i]);
    clear_progress(&seeder);
    if (seeder.faults.count)
        fprintf(stderr, "wdsmock: %zu fault%s\n", seeder.faults.count, plural(seeder.faults.count));
    else
        printf("%zu valid fixture%s\n", seeder.count, plural(seeder.count));
    return seeder.faults.count ? EXIT_BAD_INPUT : EXIT_GOOD;
}

int command_seed(void *context, wds_string_list paths) {
    const struct settings *settings = context;
    if (!settings->server.db)
        return bad_usage("seed needs --db FILE");
    struct seeder seeder;
    struct load_options load = prepare(&seeder, settings);
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is an error like a full disk */
    bool ok = store_open(&seeder.store, settings->server.db, STORE_SEED, &seeder.faults) &&
              store_begin(seeder.store, &seeder.faults);
    if (ok) {
        for (size_t i = 0; ok && i < paths.count; i++)
            ok = load_path(&load, paths.items[i]);
        ok = store_end(seeder.store, ok, &seeder.faults);
    }
    store_close(seeder.store);
    clear_progress(&seeder);
    if (ok)
        printf("stored %zu fixture%s\n", seeder.count, plural(seeder.count));
    return ok ? EXIT_GOOD : EXIT_BAD_INPUT;
}
