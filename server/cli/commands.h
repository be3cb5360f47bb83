/* The wdsmock program's subcommands, and what they share. */
#ifndef SERVER_CLI_COMMANDS_H
#define SERVER_CLI_COMMANDS_H

#include "server/grading/grading.h"
#include "util/program/program.h"

enum { DEFAULT_PORT = 2807 };

/* What the flags set. */
struct settings {
    wdsmock_options server; /* its port is -1 until a flag sets it */
    struct strings fixtures, sites, allowed_hosts, allowed, denied, skipped;
    int json_case; /* the place of its word among the flag's choices */
    const char *port_file, *tenant, *junit, *save_folder;
    double timeout_sec;
    int jobs;
    bool strict, is_thorough;
};

static inline bool settings_want_pascal(const struct settings *settings) {
    return settings->json_case == 1;
}

/* Each takes a struct settings, and returns the exit code. */
typedef int subcommand(void *settings, struct strings operands);
subcommand command_serve, command_health, command_validate, command_seed, command_export,
    command_run, command_explore, command_check_client, command_check_poller;

/* Adds the rules that a flag's values name. False after a message on bad usage. */
bool command_read_rules(rule_set *out, const char *flag, struct strings names);
/* The `write` of an export, whose context is a FILE. */
void command_write_export(void *file, struct span text);

/* Starts a server as the flags say, and writes its port file. Returns the exit code so far. */
int serve_start(wdsmock **out, const struct settings *settings, int default_port);
void serve_stop(wdsmock *mock, const struct settings *settings);

#endif
