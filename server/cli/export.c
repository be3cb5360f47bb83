/* wdsmock export. Files go through a scratch database, so they come out just as stored ones do. */
#include "server/cli/commands.h"

#include "server/service/export.h"
#include "server/state/tenants.h"

#include <stdio.h>

static void print_text(void *context, struct span text) {
    (void)context;
    fwrite(text.start, 1, text.length, stdout);
}

static void name_other_tenants(const struct world *world, const char *exported,
                               struct diagnostics *diag) {
    MAP_EACH (struct tenant, tenant, &world->tenants) {
        if (strcmp(tenant->link.key, exported) != 0)
            diagnostics_warn(diag, "left out the changes of tenant \"%s\"; --tenant exports them",
                             tenant->link.key);
    }
    if (strcmp(exported, DEFAULT_TENANT) != 0 && !map_find(&world->tenants, exported))
        diagnostics_warn(diag, "tenant \"%s\" has no changes, so this is the base set", exported);
}

int command_export(void *context, struct strings paths) {
    const struct settings *settings = context;
    if ((paths.count > 0) == (settings->server.db != NULL))
        return program_bad_usage("export needs either PATH... or --db FILE");
    if (settings->tenant && !settings->server.db)
        return program_bad_usage("--tenant goes with --db");
    const char *tenant = settings->tenant ? settings->tenant : DEFAULT_TENANT;
    struct diagnostics diag = program_diagnostics();
    struct world world;
    struct state_options options = {settings->server.db, STORE_READ, paths,
                                    .keep_secrets = settings->server.keep_secrets,
                                    .spill_to_disk = true};
    bool ok = state_open(&world, &options, &diag) &&
              export_tenant(&world, tenant, print_text, NULL, &diag);
    if (ok)
        name_other_tenants(&world, tenant, &diag);
    state_close(&world);
    return ok ? EXIT_GOOD : EXIT_BAD_INPUT;
}
