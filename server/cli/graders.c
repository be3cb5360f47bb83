/* The commands that grade the user's: check-client, check-poller and explore. */
#include "server/cli/commands.h"

#include "server/service/fixtures.h"

#include <stdio.h>
#include <stdlib.h>

static struct grading_options options_of(const struct settings *settings, struct strings command) {
    return (struct grading_options){.command = command,
                                    .skipped = settings->skipped,
                                    .timeout_sec = settings->timeout_sec,
                                    .port = settings->server.port > 0 ? settings->server.port : 0,
                                    .is_pascal = settings_want_pascal(settings),
                                    .denies_warnings = settings->denied.count > 0,
                                    .junit = settings->junit};
}

int command_check_client(void *context, struct strings command) {
    const struct settings *settings = context;
    for (size_t i = 0; i < settings->denied.count; i++)
        if (strcmp(settings->denied.items[i], "warnings") != 0)
            return program_bad_usage("for check-client, --deny takes only the word warnings");
    struct grading_options options = options_of(settings, command);
    return grading_check_client(&options);
}

int command_check_poller(void *settings, struct strings command) {
    struct grading_options options = options_of(settings, command);
    return grading_check_poller(&options);
}

static void add_flag(struct strings *flags, const char *name, struct strings values,
                     struct arena *arena) {
    for (size_t i = 0; i < values.count; i++) {
        field_list_append(arena, flags, name);
        field_list_append(arena, flags, values.items[i]);
    }
}

/* Those that decide what a client gets, but for --db and --auth. */
static struct strings server_flags_of(const struct settings *settings, struct arena *arena) {
    wdsmock_options server = settings->server;
    struct strings flags = {0};
    field_list_append(arena, &flags, "--instant");
    if (server.no_builtins)
        field_list_append(arena, &flags, "--no-builtins");
    if (settings_want_pascal(settings))
        field_list_append(arena, &flags, "--json-case=pascal");
    add_flag(&flags, "--host", (struct strings){&server.host, server.host != NULL}, arena);
    add_flag(&flags, "--tls-cert", (struct strings){&server.tls_cert, server.tls_cert != NULL},
             arena);
    add_flag(&flags, "--tls-key", (struct strings){&server.tls_key, server.tls_key != NULL}, arena);
    add_flag(&flags, "--site", settings->sites, arena);
    add_flag(&flags, "--fixtures", settings->fixtures, arena);
    return flags;
}

/* The runs must not be stored in the user's database, so the server gets an export of it. */
static bool seed_from_database(wdsmock *mock, const char *db, struct diagnostics *diag) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        return FAIL_NO_MEMORY(diag);
    struct export_options export = {db, .tenant = DEFAULT_TENANT, .keeps_secrets = true,
                                    .write = command_write_export, .context = file};
    bool ok = service_export(&export, diag);
    if (fclose(file) != 0)
        ok = FAIL_NO_MEMORY(diag);
    wdsmock_error error;
    if (ok && wdsmock_seed_base(mock, text, &error) != 0)
        ok = FAIL(diag, "%s: %s", db, error.message);
    free(text);
    return ok;
}

int command_explore(void *context, struct strings command) {
    struct settings *settings = context;
    struct diagnostics diag = program_diagnostics();
    struct explore_options options = {.grading = options_of(settings, command),
                                      .jobs = settings->jobs,
                                      .is_thorough = settings->is_thorough,
                                      .save_folder = settings->save_folder,
                                      .auth = settings->server.auth,
                                      .db = settings->server.db};
    if (!command_read_rules(&options.allowed, "--allow", settings->allowed))
        return EXIT_BAD_USAGE;
    /* The command that repeats a failure reads them again. */
    if (!reload_check_paths((struct loader_paths){settings->sites, settings->fixtures}, &diag))
        return EXIT_BAD_INPUT;
    settings->server.instant = true;
    settings->server.db = NULL;
    settings->server.tenant_ttl_sec = 0;
    wdsmock *mock = NULL;
    int code = serve_start(&mock, settings, 0);
    if (code != EXIT_GOOD)
        return code;
    struct arena arena = {0};
    options.server_flags = server_flags_of(settings, &arena);
    bool is_ready = (!arena.failed || FAIL_NO_MEMORY(&diag)) &&
                    (!options.db || seed_from_database(mock, options.db, &diag));
    code = is_ready ? grading_explore(&options, mock) : EXIT_BAD_INPUT;
    arena_free(&arena);
    serve_stop(mock, settings);
    return code;
}
