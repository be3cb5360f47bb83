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
     "the address to listen on (default: 127.0.0.1 and ::1)"},
    {"port", "N", FLAG_PORT, SERVE, AT(server.port), "WDSMOCK_PORT",
     "the port, or 0 for any free port (default: 2807; 0 for run and explore)"},
    {"port", "N", FLAG_PORT, CLIENT, AT(server.port), NULL,
     "the port to serve the cases on (default: any free port)"},
    {"port-file", "FILE", FLAG_TEXT, SERVE, AT(port_file), "WDSMOCK_PORT_FILE",
     "write the port to this file once the server is ready"},
    {"db", "FILE", FLAG_TEXT, SERVE | SEED, AT(server.db), "WDSMOCK_DB",
     "the SQLite file to keep fixtures and tasks in"},
    {"db", "FILE", FLAG_TEXT, EXPORT, AT(server.db), NULL,
     "the SQLite file to read, in place of PATH"},
    {"fixtures", "PATH", FLAG_LIST, SERVE, AT(fixtures), "WDSMOCK_FIXTURES",
     "load fixtures from a file, a folder or - (stdin); repeatable"},
    {"site", "PATH", FLAG_LIST, SERVE, AT(sites), "WDSMOCK_SITE",
     "load pages from a wget --mirror folder or a HAR file; repeatable"},
    {"site", "PATH", FLAG_LIST, SEED | EXPORT | VALIDATE, AT(sites), NULL,
     "load pages from a wget --mirror folder or a HAR file; repeatable"},
    {"watch", NULL, FLAG_SWITCH, SERVE, AT(server.watch), "WDSMOCK_WATCH",
     "reload --fixtures and --site when a file changes"},
    {"no-builtins", NULL, FLAG_SWITCH, SERVE, AT(server.no_builtins), "WDSMOCK_NO_BUILTINS",
     "leave out the built-in tasks and the built-in shop site"},
    {"instant", NULL, FLAG_SWITCH, SERVE, AT(server.instant), "WDSMOCK_INSTANT",
     "make each page's task skip the states Created and InProgress"},
    {"json-case", "camel|pascal", FLAG_CHOICE, SERVE, AT(json_case), "WDSMOCK_JSON_CASE",
     "the case of JSON keys (default: camel)"},
    {"json-case", "camel|pascal", FLAG_CHOICE, CLIENT | POLLER, AT(json_case), NULL,
     "the case of JSON keys (default: camel)"},
    {"keep-secrets", NULL, FLAG_SWITCH, SERVE | SEED | EXPORT | VALIDATE, AT(server.keep_secrets),
     "WDSMOCK_KEEP_SECRETS", "do not mask secrets in any output or HAR file"},
    {"tls-cert", "FILE", FLAG_TEXT, SERVE, AT(server.tls_cert), "WDSMOCK_TLS_CERT",
     "serve HTTPS with this PEM certificate"},
    {"tls-key", "FILE", FLAG_TEXT, SERVE, AT(server.tls_key), "WDSMOCK_TLS_KEY",
     "the PEM private key for --tls-cert"},
    {"auth", "USER:PASSWORD", FLAG_TEXT, SERVE, AT(server.auth), "WDSMOCK_AUTH",
     "require these Basic credentials on the service routes"},
    {"admin-token", "TOKEN", FLAG_TEXT, SERVE, AT(server.admin_token), "WDSMOCK_ADMIN_TOKEN",
     "require this Bearer token on the control routes (/_mock/)"},
    {"allowed-host", "NAME", FLAG_LIST, SERVE, AT(allowed_hosts), "WDSMOCK_ALLOWED_HOST",
     "accept this name in the Host and Origin headers; repeatable"},
    {"tenant-ttl", "SEC", FLAG_SECONDS, SERVE, AT(server.tenant_ttl_sec), "WDSMOCK_TENANT_TTL",
     "reset a tenant that has been idle this long"},
    {"zookeeper", "HOSTS[/CHROOT]", FLAG_TEXT, SERVE, AT(server.zookeeper), "WDSMOCK_ZOOKEEPER",
     "run crawlers that have a Group on this ZooKeeper"},
    {"verbose", NULL, FLAG_SWITCH, SERVE, AT(server.verbose), "WDSMOCK_VERBOSE",
     "log each request to stderr"},
    {"tenant", "NAME", FLAG_TEXT, EXPORT, AT(tenant), NULL,
     "export --db as this tenant sees it (default: the tenant named default)"},
    {"strict", NULL, FLAG_SWITCH, RUN, AT(strict), NULL,
     "exit 1 on any finding that --allow does not cover"},
    {"allow", "RULE", FLAG_LIST, RUN | EXPLORE, AT(allowed), NULL,
     "do not fail on this rule's findings; repeatable"},
    {"deny", "RULE", FLAG_LIST, RUN, AT(denied), NULL,
     "exit 1 if this rule is broken; `warnings` means all warning rules; repeatable"},
    {"deny", "warnings", FLAG_LIST, CLIENT, AT(denied), NULL,
     "fail the cases that would otherwise only warn"},
    {"junit", "FILE", FLAG_TEXT, RUN | CLIENT | POLLER | EXPLORE, AT(junit), NULL,
     "also write the results as JUnit XML"},
    {"timeout", "SEC", FLAG_SECONDS, CLIENT, AT(timeout_sec), NULL,
     "the time limit for each case (default: 10)"},
    {"timeout", "SEC", FLAG_SECONDS, POLLER, AT(timeout_sec), NULL,
     "the time limit for each case; COMMAND must give up sooner (default: 30)"},
    {"skip", "CASE", FLAG_LIST, CLIENT | POLLER, AT(skipped), NULL,
     "leave out this case; repeatable"},
    {"timeout", "SEC", FLAG_SECONDS, EXPLORE, AT(timeout_sec), NULL,
     "the time limit for each run; COMMAND must give up sooner (default: 60)"},
    {"jobs", "N", FLAG_COUNT, EXPLORE, AT(jobs), NULL,
     "the number of parallel runs (default: up to 4 per core)"},
    {"skip", "FAULT", FLAG_LIST, EXPLORE, AT(skipped), NULL, "leave out this fault; repeatable"},
    {"thorough", NULL, FLAG_SWITCH, EXPLORE, AT(is_thorough), NULL,
     "try each fault on every call and page"},
    {"save", "DIR", FLAG_TEXT, EXPLORE, AT(save_folder), NULL,
     "save the fault behind each failure in DIR, as a fixture file"},
};

static const struct command commands[] = {
    {"serve", .operands = "", .groups = SERVE, .run = command_serve,
     .help = "Serve jobs, tasks, crawls and scrapes until SIGINT or SIGTERM."},
    {"health", .operands = "", .groups = SERVE, .run = command_health,
     .help = "Exit 0 if the local server started with these flags is ready."},
    {"validate", .operands = "[PATH...]", .max_operands = SIZE_MAX, .groups = VALIDATE,
     .run = command_validate, .help = "Report every error in fixture files."},
    {"seed", .operands = "[PATH...]", .max_operands = SIZE_MAX, .groups = SEED, .run = command_seed,
     .help = "Store fixtures in --db. If any has an error, store none."},
    {"export", .operands = "[PATH...]", .max_operands = SIZE_MAX, .groups = EXPORT,
     .run = command_export, .help = "Print fixtures, or --db, as canonical JSON."},
    {"run", .operands = "-- COMMAND...", .min_operands = 1, .max_operands = SIZE_MAX,
     .groups = SERVE | RUN, .runs_command = true, .run = command_run,
     .help = "Run COMMAND against a mock (WDS_SERVER, WDS_URL), and report how it used the API."},
    {"explore", .operands = "-- COMMAND...", .min_operands = 1, .max_operands = SIZE_MAX,
     .groups = SERVE | EXPLORE, .runs_command = true, .run = command_explore,
     .help = "Inject faults, and report those that make COMMAND lose data from stdout or {out}."},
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
