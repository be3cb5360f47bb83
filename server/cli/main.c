/* The wdsmock program: its tables of commands and flags. */
#include "server/cli/commands.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

enum group {
    SERVE = 1,
    VALIDATE = 2,
    SEED = 4,
    EXPORT = 8,
    RUN = 16,
    CLIENT = 32,
    POLLER = 64,
    EXPLORE = 128
};

#define AT(member) offsetof(struct settings, member)

/* Name, value's name, kind, groups of commands that take it, setting, variable, help. */
static const struct flag flags[] = {
    {"host", "ADDRESS", FLAG_TEXT, SERVE, AT(server.host), "WDSMOCK_HOST",
     "where to listen (127.0.0.1 and ::1)"},
    {"port", "N", FLAG_PORT, SERVE, AT(server.port), "WDSMOCK_PORT",
     "0 is any free one (2807; for run and explore, 0)"},
    {"port", "N", FLAG_PORT, CLIENT, AT(server.port), NULL, "serve the cases here (any free one)"},
    {"port-file", "FILE", FLAG_TEXT, SERVE, AT(port_file), "WDSMOCK_PORT_FILE",
     "gets the port, once ready"},
    {"db", "FILE", FLAG_TEXT, SERVE | SEED, AT(server.db), "WDSMOCK_DB",
     "the SQLite file to keep fixtures and tasks in"},
    {"db", "FILE", FLAG_TEXT, EXPORT, AT(server.db), NULL,
     "the SQLite file to read, in place of PATH"},
    {"fixtures", "PATH", FLAG_LIST, SERVE, AT(fixtures), "WDSMOCK_FIXTURES",
     "a file, a folder or -; repeatable"},
    {"site", "PATH", FLAG_LIST, SERVE, AT(sites), "WDSMOCK_SITE",
     "a wget --mirror folder or a HAR file; repeatable"},
    {"site", "PATH", FLAG_LIST, SEED | EXPORT | VALIDATE, AT(sites), NULL,
     "a wget --mirror folder or a HAR file; repeatable"},
    {"watch", NULL, FLAG_SWITCH, SERVE, AT(server.watch), "WDSMOCK_WATCH",
     "reload --fixtures and --site when a file changes"},
    {"no-builtins", NULL, FLAG_SWITCH, SERVE, AT(server.no_builtins), "WDSMOCK_NO_BUILTINS",
     "leave out the built-in tasks and shop"},
    {"instant", NULL, FLAG_SWITCH, SERVE, AT(server.instant), "WDSMOCK_INSTANT",
     "a page's task skips Created and InProgress"},
    {"json-case", "camel|pascal", FLAG_CHOICE, SERVE, AT(json_case), "WDSMOCK_JSON_CASE",
     "the case of JSON keys (camel)"},
    {"json-case", "camel|pascal", FLAG_CHOICE, CLIENT | POLLER, AT(json_case), NULL,
     "the case of JSON keys (camel)"},
    {"keep-secrets", NULL, FLAG_SWITCH, SERVE | SEED | EXPORT | VALIDATE, AT(server.keep_secrets),
     "WDSMOCK_KEEP_SECRETS", "do not mask secrets in any output or HAR file"},
    {"tls-cert", "FILE", FLAG_TEXT, SERVE, AT(server.tls_cert), "WDSMOCK_TLS_CERT",
     "serve HTTPS with this PEM certificate"},
    {"tls-key", "FILE", FLAG_TEXT, SERVE, AT(server.tls_key), "WDSMOCK_TLS_KEY",
     "and this PEM key"},
    {"auth", "USER:PASSWORD", FLAG_TEXT, SERVE, AT(server.auth), "WDSMOCK_AUTH",
     "demand these on the service routes"},
    {"admin-token", "TOKEN", FLAG_TEXT, SERVE, AT(server.admin_token), "WDSMOCK_ADMIN_TOKEN",
     "demand this on the control routes"},
    {"allowed-host", "NAME", FLAG_LIST, SERVE, AT(allowed_hosts), "WDSMOCK_ALLOWED_HOST",
     "trust this name in Host and Origin; repeatable"},
    {"tenant-ttl", "SEC", FLAG_SECONDS, SERVE, AT(server.tenant_ttl_sec), "WDSMOCK_TENANT_TTL",
     "reset a tenant that has been idle this long"},
    {"zookeeper", "HOSTS[/CHROOT]", FLAG_TEXT, SERVE, AT(server.zookeeper), "WDSMOCK_ZOOKEEPER",
     "run crawlers that have a Group on this ZooKeeper"},
    {"verbose", NULL, FLAG_SWITCH, SERVE, AT(server.verbose), "WDSMOCK_VERBOSE",
     "log each request to stderr"},
    {"tenant", "NAME", FLAG_TEXT, EXPORT, AT(tenant), NULL,
     "whose view of --db to export (default)"},
    {"strict", NULL, FLAG_SWITCH, RUN, AT(strict), NULL,
     "exit 1 on any finding that is not allowed"},
    {"allow", "RULE", FLAG_LIST, RUN | EXPLORE, AT(allowed), NULL,
     "allow this rule's findings; repeatable"},
    {"deny", "RULE", FLAG_LIST, RUN, AT(denied), NULL,
     "exit 1 on this rule, or on all `warnings`; repeatable"},
    {"deny", "warnings", FLAG_LIST, CLIENT, AT(denied), NULL, "fail the cases that only warn"},
    {"junit", "FILE", FLAG_TEXT, RUN | CLIENT | POLLER | EXPLORE, AT(junit), NULL,
     "also write the results as JUnit XML"},
    {"timeout", "SEC", FLAG_SECONDS, CLIENT, AT(timeout_sec), NULL, "of each case (10)"},
    {"timeout", "SEC", FLAG_SECONDS, POLLER, AT(timeout_sec), NULL,
     "of each case; COMMAND must give up sooner (30)"},
    {"skip", "CASE", FLAG_LIST, CLIENT | POLLER, AT(skipped), NULL,
     "leave out this case; repeatable"},
    {"timeout", "SEC", FLAG_SECONDS, EXPLORE, AT(timeout_sec), NULL,
     "of each run; COMMAND must give up sooner (60)"},
    {"jobs", "N", FLAG_COUNT, EXPLORE, AT(jobs), NULL, "runs side by side (up to 4 for each core)"},
    {"skip", "FAULT", FLAG_LIST, EXPLORE, AT(skipped), NULL, "leave out this fault; repeatable"},
    {"thorough", NULL, FLAG_SWITCH, EXPLORE, AT(is_thorough), NULL,
     "try each fault on every call and page"},
    {"save", "DIR", FLAG_TEXT, EXPLORE, AT(save_folder), NULL,
     "write each failure's fault there, as a fixture"},
};

static const struct command commands[] = {
    {"serve", .operands = "", .groups = SERVE, .run = command_serve,
     .help = "Serve jobs, tasks, crawls and scrapes until SIGINT or SIGTERM."},
    {"health", .operands = "", .groups = SERVE, .run = command_health,
     .help = "Exit 0 if the local server with these flags is ready."},
    {"validate", .operands = "[PATH...]", .max_operands = SIZE_MAX, .groups = VALIDATE,
     .run = command_validate, .help = "Report every fault in fixture files."},
    {"seed", .operands = "[PATH...]", .max_operands = SIZE_MAX, .groups = SEED, .run = command_seed,
     .help = "Store fixtures in --db, all or nothing."},
    {"export", .operands = "[PATH...]", .max_operands = SIZE_MAX, .groups = EXPORT,
     .run = command_export, .help = "Print fixtures, or --db, as canonical JSON."},
    {"run", .operands = "-- COMMAND...", .min_operands = 1, .max_operands = SIZE_MAX,
     .groups = SERVE | RUN, .runs_command = true, .run = command_run,
     .help = "Serve while COMMAND runs with WDS_SERVER and WDS_URL, and report on its conduct."},
    {"explore", .operands = "-- COMMAND...", .min_operands = 1, .max_operands = SIZE_MAX,
     .groups = SERVE | EXPLORE, .runs_command = true, .run = command_explore,
     .help = "Find the faults under which COMMAND loses data from its stdout, or from {out}."},
    {"check-client", .operands = "-- COMMAND...", .min_operands = 1, .max_operands = SIZE_MAX,
     .groups = CLIENT, .runs_command = true, .run = command_check_client,
     .help = "Grade a client: COMMAND SERVER ID must print the status as JSON, or fail."},
    {"check-poller", .operands = "-- COMMAND...", .min_operands = 1, .max_operands = SIZE_MAX,
     .groups = POLLER, .runs_command = true, .run = command_check_poller,
     .help = "Grade a poller: COMMAND SERVER URL must print downloaded, failed or gave-up."},
};

static const struct program program = {
    .name = "wdsmock",
    .summary = "A mock and reference server for the API of Web Data Source.",
    .commands = commands,
    .command_count = COUNT_OF(commands),
    .flags = flags,
    .flag_count = COUNT_OF(flags),
    .lookup_variable = getenv,
};

int main(int argc, char **argv) {
    struct settings settings = {.server = {.version = WDSMOCK_OPTIONS_VERSION, .port = -1}};
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* spares each allocation a global lock */
    return program_run(&program, argc, argv, &settings);
}
