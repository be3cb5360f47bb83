/* wdsmock export. */
#include "server/cli/commands.h"

#include "server/service/export.h"
#include "server/service/service.h"

#include <stdio.h>

static void print_text(struct span text) { fwrite(text.start, 1, text.length, stdout); }

int command_export(void *context, struct strings paths) {
    const struct settings *settings = context;
    if ((paths.count + settings->sites.count > 0) == (settings->server.db != NULL))
        return program_bad_usage("export needs either PATH... or --site, or else --db FILE");
    if (settings->tenant && !settings->server.db)
        return program_bad_usage("--tenant goes with --db");
    struct diagnostics diag = program_diagnostics();
    struct export_options options = {.db = settings->server.db,
                                     .paths = {settings->sites, paths},
                                     .tenant = settings->tenant ? settings->tenant : DEFAULT_TENANT,
                                     .keeps_secrets = settings->server.keep_secrets,
                                     .write = print_text};
    return service_export(&options, &diag) ? EXIT_GOOD : EXIT_BAD_INPUT;
}
